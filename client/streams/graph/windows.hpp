#pragma once

#include "client/streams/graph/day_parts.hpp"
#include "protocol/streams/timetable.hpp"

namespace sluice::internal::client {
/// The time that a step's values stand for: after `from`, up to and including `to`. The two are equal for the
/// model's initial state.
struct Step {
  Instant from = 0;
  Instant to = 0;

  [[nodiscard]] Micros length() const { return to - from; }
};

/// A window that has ended.
struct Window {
  Instant start = 0;
  Instant end = 0;
  Instant step = 0;        ///< The time of the step that has ended it.
  Instant edge = 0;        ///< Where it would have ended in a longer run. This decides its file.
  bool is_at_edge = true;  ///< If not, the run or the stream has ended first, and no instant is taken.
  std::int64_t part = 0;   ///< With a cycle, a window ends once for each part of the day.
};

/// Follows the model's steps through a stream's windows. It depends on the times alone, so every rank
/// decides alike.
class Windows {
 public:
  /// Where the stream stands. A checkpoint keeps this.
  struct Position {
    Instant opened = 0;      ///< The start of the open window.
    Instant edge = 0;        ///< Its end, unless the stream ends first.
    std::int64_t steps = 0;  ///< How many it has had, if windows are counted in steps.
    bool operator==(const Position&) const = default;
  };

  /// A stream with reductions has one record for each window. One with instants alone has one record for
  /// each step that reaches an edge, however many edges it reaches.
  Windows(const StreamRule& rule, ModelClock clock, bool has_reductions);

  [[nodiscard]] bool has_reductions() const { return has_reductions_; }
  [[nodiscard]] const DayParts& day_parts() const { return day_parts_; }
  [[nodiscard]] Position position() const { return position_; }
  [[nodiscard]] Step step() const { return step_; }
  /// Equal for two streams whose remaining windows are the same.
  [[nodiscard]] std::string key() const;

  /// Opens the first window at `time`, for a stream that was not running before then.
  void start_at(Instant time);
  /// Whether an unbroken run could be at that position at that time.
  [[nodiscard]] bool is_possible(Position position, Instant time) const;
  void move_to(Position position, Instant time);

  /// How many edges of reductions' windows lie inside the step, not counting its two ends.
  [[nodiscard]] std::int64_t edges_within(Step step) const;
  /// Throws if the step would end more windows than the limit allows.
  void check(Step step) const;
  void begin_step(Step step);

  /// Whether the stream has no further record to make.
  [[nodiscard]] bool has_ended() const;
  /// The earliest time at which the next record's window can end.
  [[nodiscard]] Instant next_end() const;
  /// Whether instants are taken from this step.
  [[nodiscard]] bool samples_step() const;
  /// Whether some of this step lies in the open window or in a later one.
  [[nodiscard]] bool covers_step() const;
  /// Whether the step is over by the end of the open window.
  [[nodiscard]] bool holds_step() const { return step_.to <= open_end(); }
  /// What the step adds to the open window, in that part of the day.
  [[nodiscard]] Overlap overlap(std::int64_t part = 0) const;

  /// The open window, if this step ends it. Call `open_next` before asking again.
  [[nodiscard]] std::optional<Window> ended() const;
  void open_next();
  /// The part of the open window that the run has covered, if it has reductions to write.
  [[nodiscard]] std::optional<Window> cut_short() const;

 private:
  [[nodiscard]] Instant open_end() const { return std::min(position_.edge, timetable_.end()); }
  [[nodiscard]] Instant edge_after(Instant instant) const;

  std::string stream_;
  Period every_;
  Timetable timetable_;
  DayParts day_parts_;
  bool has_reductions_;
  Position position_;
  Step step_;
};

}  // namespace sluice::internal::client
