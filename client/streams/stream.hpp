#pragma once

#include "client/streams/stream_file.hpp"

namespace sluice::client {

/// The time that a step's puts stand for: after `from`, up to and including `to`. The two are equal before
/// the model's first step.
struct Step {
  Instant from = 0;
  Instant to = 0;
};

/// One stream in one context: it shares the steps out among its windows, and writes each window as it ends.
/// Every rank decides alike, from the times alone.
class Stream {
 public:
  /// What a checkpoint keeps, beside the accumulators.
  struct Progress {
    Instant opened = 0;      ///< The start of the open window.
    Instant edge = 0;        ///< Its end, unless the stream ends first.
    std::int64_t steps = 0;  ///< In it.
  };

  /// It makes no call on the context before `prepare`.
  Stream(Context& context, const StreamRule& rule, ModelClock clock, const Collection& fields,
         std::vector<FilePlan> plans, std::deque<Ticket>& tickets);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() = default;

  [[nodiscard]] const StreamRule& rule() const { return rule_; }
  [[nodiscard]] const Timetable& timetable() const { return timetable_; }
  std::deque<StreamFile>& files() { return files_; }
  [[nodiscard]] Progress progress() const { return progress_; }
  /// Tells whether the stream could have been there at that time.
  [[nodiscard]] bool resume(Progress progress, Instant time);
  /// Where the open window's record will go.
  [[nodiscard]] std::string next_path(const StreamFile& file) const;

  /// Collective: gives the variables their layouts and their memory.
  void prepare();
  void define(const FileOptions& options);
  /// Frees all that it has made in the context.
  void undefine();

  /// Throws if the step is beyond the limits.
  void check(Step step) const;
  void begin_step(Step step);
  [[nodiscard]] bool wants(const StreamVariable& variable) const;
  void take(StreamVariable& variable, const std::byte* data, Type type);
  /// Writes the windows that the step has ended. Gives a failure that has stopped the stream.
  std::optional<Failure> end_step();
  /// At the end of the run, after its last step.
  void finish(bool writes_open_window);

 private:
  const Selected& select(const Collection::Item& item);
  [[nodiscard]] Instant window_end() const { return std::min(progress_.edge, timetable_.end()); }
  [[nodiscard]] bool has_ended() const;
  [[nodiscard]] Share share_until(Instant end) const;
  [[nodiscard]] Instant edge_after(Instant instant) const;
  void end_windows();
  void end_instants();
  /// `edge` decides the file.
  void write(const Window& window, Instant edge);
  template <class Action>
  void for_each_variable(const Action& action);

  Context& context_;
  const StreamRule& rule_;
  Timetable timetable_;
  std::deque<StreamFile> files_;
  bool has_reductions_ = false;
  std::map<const Packer*, Selected> selections_;
  std::map<const Cells*, std::pair<Layout, Id>> layouts_;

  Step step_;
  bool has_puts_ = false;  ///< In this step.
  Progress progress_;
  std::optional<Timetable::FileSpan> span_;  ///< Of the last record.
  bool is_stopped_ = false;
};

/// Tells this context's groups which of their files its streams will write, once those are defined.
void declare_to_groups(Context& context, std::deque<Stream>& streams);

}  // namespace sluice::client
