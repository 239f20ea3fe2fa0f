#pragma once

#include <optional>
#include <set>
#include <vector>

#include "client/streams/input/input_times.hpp"
#include "client/streams/run/context_access.hpp"

namespace sluice::internal::client {

/// An input's files: which there are, what the variable is like, and the times of its records.
class InputFiles {
 public:
  /// Collective. It reads the times of all files, and throws if they would not serve a run from `time` on.
  InputFiles(const ModelAccess& model, const InputRule& rule, ModelClock clock, Instant time);

  /// The first file, with no time dimension in any of its variables.
  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] const Variable& variable() const { return *header_.find(rule_.variable); }
  [[nodiscard]] const std::string& first_path() const { return first_path_; }
  /// Nothing if the variable has no time, and so is the same at all times.
  [[nodiscard]] const std::optional<InputTimes>& times() const { return times_; }

  /// Collective. Throws unless the record's file has the first file's coordinates. The short axes were
  /// compared at the start, but it would take long to read the others from every file then.
  void check_large_coordinates(std::size_t number);
  /// What to read for the record of that number.
  [[nodiscard]] ReadTarget record(std::size_t number) const;
  /// For this rank alone: some rows of a variable of `header`.
  [[nodiscard]] std::vector<double> read_rows(const Variable& variable, Range rows) const;

 private:
  [[nodiscard]] std::vector<std::string> find_paths(const ModelAccess& model,
                                                    const PathTemplate::Names& names, ModelClock clock) const;
  /// Gives the variable's time coordinate, or null.
  const Variable* check_file(const std::string& path, const Header& header);

  /// For this rank alone. It compares either the short axes whole, or this rank's share of the other
  /// coordinates.
  void compare_coordinates(const std::string& path, const Header& header, bool short_axes) const;
  [[nodiscard]] std::vector<double> read_rows(const std::string& path, const Variable& variable,
                                              Range rows) const;

  const InputRule& rule_;
  const Peers& peers_;
  FileReader& reader_;
  std::string first_path_;
  Header header_;
  std::string time_dimension_;
  std::set<std::string> timed_variables_;
  std::optional<InputTimes> times_;
  std::vector<const Variable*> coordinates_;  ///< In `header_`.
  std::set<std::string> unchecked_;           ///< The files whose large coordinates have not been compared.
};

}  // namespace sluice::internal::client
