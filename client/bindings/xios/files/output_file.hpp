#pragma once

#include "client/bindings/xios/files/field_variable.hpp"
#include "client/bindings/xios/files/time_variables.hpp"

namespace sluice::internal::xios {

/// Writes one <file>, which is a series of files if it is split. Each of its inputs is one field.
///
/// Each record is one frame. It is begun in the step in which all the fields can end their windows, so that
/// their values go straight into it. Values that come in an earlier step are kept until it is committed.
class OutputFile final : public client::Consumer {
 public:
  /// Collective. `name` is for the collection.
  OutputFile(FileEnvironment& environment, EnabledFile file, const std::string& name,
             const std::vector<FileField>& fields);

  [[nodiscard]] std::string first_path() const { return path_of_part(0); }
  [[nodiscard]] bool wants(std::size_t /*input*/) const override { return true; }
  void take(std::size_t input, const Sample& sample) override;
  void end_step() override;
  /// At the end of the run: writes what it has, and closes the file.
  void finish();

 private:
  struct Input {
    FieldVariable variable;
    std::map<std::int64_t, Bytes> records{};  ///< By window. A field that is written once has the window 0.
    Bytes spare{};
    bool is_in_frame = false;  ///< It has gone straight into the open frame.
    bool is_in_file = false;   ///< Some value of it is in the current file.
    bool is_written = false;   ///< Some value of it is in a file.

    [[nodiscard]] TimeFilter& filter() const { return *variable.field().filter; }
  };

  [[nodiscard]] Instant end_of_window(std::int64_t window) const;
  [[nodiscard]] Instant start_of_part(std::int64_t part) const;
  [[nodiscard]] std::string path_of_part(std::int64_t part) const;
  [[nodiscard]] std::optional<std::int64_t> first_kept_window() const;
  [[nodiscard]] std::vector<double> existing_times(const std::string& path) const;
  void continue_split();
  void set_global_attributes();
  void open(std::int64_t window);
  [[nodiscard]] bool can_begin_early(std::int64_t window) const;
  void begin(std::int64_t window);
  /// Adds what has been kept, and commits. The window 0 has only the fields that are written once.
  void write(std::int64_t window, bool is_last = false);
  void close();

  FileEnvironment& environment_;
  const ModelCalendar& calendar_;
  EnabledFile file_;
  TimeSpan every_;
  FileDefinition definition_;
  TimeVariables times_;
  std::vector<Input> inputs_;
  std::map<std::int64_t, std::size_t> arrivals_;  ///< How many fields each kept record has.
  std::size_t fields_with_records_ = 0;

  Instant split_start_;
  std::int64_t part_ = 0;  ///< Of the split.
  std::string path_;       ///< It is empty while no file is open.
  std::set<std::string> used_paths_;
  std::int64_t next_record_ = 0;
  std::optional<std::int64_t> open_window_;  ///< That of the open frame.
  bool has_committed_ = false;
  bool is_ending_windows_ = false;
};

}  // namespace sluice::internal::xios
