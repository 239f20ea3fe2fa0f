#pragma once

#include "client/streams/output/output_variable.hpp"
#include "client/streams/output/written_file.hpp"

namespace sluice::internal::client {

/// What the sinks of one context share.
struct SinkEnvironment {
  Context& context;
  const Collection& fields;          ///< Its attributes are every file's global ones.
  std::deque<Ticket> tickets{};      ///< Of frames and files whose outcome has not been looked at yet.
  std::optional<Failure> failure{};  ///< The first that a sink has found by itself.
  std::vector<double> scratch{};

  /// Writes a line to the daemon's log, once for the whole context.
  void log(Severity severity, const std::string& text) const;
};

/// Writes one series of files, through a collection of its own. Each of its inputs is one variable.
class FileSink final : public Consumer {
 public:
  /// The file that has the series' latest record.
  struct LatestFile {
    Instant edge = 0;  ///< A time within its span.
    std::int64_t records = 0;
    bool is_written_by_run = false;  ///< If not, the run has yet to append to it.
    WrittenFile::Fingerprint fingerprint{};
  };
  /// What a checkpoint keeps of each input, beside its node's state.
  struct InputState {
    Instant since =
        std::numeric_limits<Instant>::min();  ///< A variable added at a restart has no earlier values.
    bool has_had_value = false;               ///< Some record has had a value from one of the model's steps.
  };

  /// `nodes` has one for each of the file's variables. It makes no call on the context before `define`.
  FileSink(SinkEnvironment& environment, const StreamPlan& stream, const FilePlan& file, ModelClock clock,
           const Windows& windows, const std::vector<Node*>& nodes);

  [[nodiscard]] const StreamRule& rule() const { return rule_; }
  [[nodiscard]] const Timetable& timetable() const { return timetable_; }
  [[nodiscard]] const PathTemplate::Names& names() const { return names_; }
  [[nodiscard]] const Windows& windows() const { return windows_; }
  [[nodiscard]] const TimeAxis& time_axis() const { return time_; }
  [[nodiscard]] const FileOptions& options() const { return options_; }
  [[nodiscard]] const std::vector<OutputVariable>& variables() const { return variables_; }
  [[nodiscard]] bool has_records() const { return has_records_; }
  /// Whether this launch has made any record.
  [[nodiscard]] bool has_written() const { return last_step_.has_value(); }
  [[nodiscard]] bool is_shared() const { return !options_.group.empty(); }
  [[nodiscard]] Id collection() const { return collection_.value(); }
  InputState& state_of(std::size_t input) { return inputs_[input].state; }
  /// The absolute path of the file whose span holds that time.
  [[nodiscard]] std::string path_at(Instant edge) const;
  /// Where the next record will go. It is empty if the stream has ended.
  [[nodiscard]] std::string next_path() const;
  /// Whether its records would be different if the model had not run the whole of the current step.
  [[nodiscard]] bool depends_on_start_of_step() const;
  /// For a run that would append to the next file at a time that the file already has.
  [[nodiscard]] Error overlap_error(double file_end, double run_start) const;

  /// These three come before `define`. The second makes the next record follow those of `latest`, and the
  /// third keeps the variables of that file that the stream no longer has.
  void set_existing(Existing existing) { options_.existing = existing; }
  void go_on_from(const LatestFile& latest);
  void keep_variables_of(const WrittenFile& file);

  /// `layouts` gives the context's id for a node's layout.
  void define(const std::function<Id(const Layout&)>& layouts);
  void undefine();
  /// Reopens the file of `go_on_from`, and drops its later records. Gives the ticket, if there is any to do.
  std::optional<Ticket> reopen();
  /// Makes sure that the latest file would outlive a crash, and tells which it is.
  LatestFile secure();
  /// Writes nothing more.
  void stop() { is_stopped_ = true; }
  /// At the end of the run: writes a file without records that has not been written yet.
  void finish();

  [[nodiscard]] bool wants(std::size_t input) const override;
  void take(std::size_t input, const Sample& sample) override { inputs_[input].sample = sample; }
  void end_window(const Window& window) override;
  void end_step() override;

 private:
  struct Input {
    InputState state{};
    std::optional<Sample> sample{};  ///< For the next record or, if the field is fixed, for every file.
    bool is_in_file = false;         ///< A fixed variable has been written to the current file.
    bool has_warned = false;
  };

  Attribute expanded(const Attribute& attribute, const std::string& variable);
  void update_attributes();
  [[nodiscard]] bool is_record_due(const Window& window) const;
  void turn_to(Instant edge);
  [[nodiscard]] bool follows_existing_records(const Window& window);
  void write_record(const Window& whole);
  void note_gap(std::size_t input, const Window& window);
  void write_fixed();
  void close();

  SinkEnvironment& environment_;
  Context& context_;
  const StreamRule& rule_;
  FileOptions options_;
  bool is_coupled_;
  Timetable timetable_;
  const Windows& windows_;
  PathTemplate::Names names_;
  TimeAxis time_;
  bool has_records_;
  std::vector<OutputVariable> variables_;
  std::vector<Input> inputs_;
  std::vector<Variable> former_variables_;
  std::vector<Id> former_ids_;

  std::optional<Id> collection_;
  std::vector<Attribute> attributes_;
  std::optional<std::int64_t> revision_;  ///< Of the fields' attributes that the collection has.
  std::set<std::string> unresolved_;      ///< The names in attributes that the log has been told of.

  std::optional<Timetable::FileSpan> span_;  ///< Of the current file.
  std::string path_;
  std::string first_path_;
  LatestFile latest_;
  bool has_placeholders_ = false;  ///< In attributes, which may then differ from file to file.
  bool is_open_ = false;
  bool must_reopen_ = false;
  bool is_stopped_ = false;
  std::optional<Instant> last_step_;  ///< That has had a record.
};

}  // namespace sluice::internal::client
