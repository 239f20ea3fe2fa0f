#pragma once

#include "client/streams/output/file_sink.hpp"

/// What a checkpoint's attributes say. docs/streams.md has the format.
namespace sluice::internal::client {

struct SavedVariable {
  std::string definition;  ///< As `definition_of` gives it. A variable is matched by this.
  std::string units{};
  FileSink::InputState state{};
  std::string arrays{};  ///< What the names of its arrays start with. It is empty if it has none.
};

struct SavedFile {
  std::optional<std::string> variable;  ///< What {field} stands for. Version 1 does not say.
  FileSink::LatestFile latest;
};

struct SavedStream {
  std::string name;
  std::vector<std::string> rule;  ///< As `rule_lines` gives them.
  Windows::Position position{};
  bool has_reductions = false;
  bool has_ended = false;
  std::vector<SavedFile> files{};
  std::vector<SavedVariable> variables{};
};

/// The open window of a derived field.
struct SavedDerivation {
  std::string definition;
  std::string windows;  ///< As `Timing::windows_text` gives them.
  Windows::Position position{};
  bool has_arrays = false;
};

struct SavedRun {
  static constexpr std::int64_t latest_version = 2;

  std::int64_t version = latest_version;
  ModelClock clock{};
  Instant time = 0;
  /// Version 1 has none of these three.
  std::string context{};
  std::string run{};
  Micros longest_step = 0;
  std::vector<SavedStream> streams{};
  std::vector<SavedDerivation> derivations{};

  /// Throws unless the attributes are those of a checkpoint of version 1 or 2. The message lacks its subject,
  /// as in "is damaged".
  static SavedRun from_attributes(const std::vector<Attribute>& attributes);
  [[nodiscard]] std::vector<Attribute> to_attributes() const;
};

/// The positions of the first lines of a stream's rule. Those after them are its selections.
enum RuleLine : std::uint8_t {
  every_line,
  split_line,
  offset_line,
  start_line,
  end_line,
  epoch_line,
  stamp_line,
  files_line,
  selection_lines
};

/// One line for each key that decides a stream's windows, its files or its cells.
std::vector<std::string> rule_lines(const StreamRule& rule, const Timetable& timetable);
/// As in "variable 'T', float(x=2), mean of field 'T'".
std::string definition_of(const VariablePlan& plan);
/// What the names of a stream's arrays start with, for its reduction of that number.
std::string array_prefix(std::size_t stream, std::size_t reduction);

}  // namespace sluice::internal::client
