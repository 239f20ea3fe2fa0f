#pragma once

#include "protocol/streams/stream_rule.hpp"

namespace sluice::internal::client {

/// The parts into which a stream's `cycle` cuts each day. Without a cycle, the day is one part.
class DayParts {
 public:
  explicit DayParts(const Timing& timing)
      : length_(timing.cycle ? timing.cycle->length() : one_day),
        shift_(timing.offset.length() % one_day),
        is_cycle_(timing.cycle.has_value()) {}

  [[nodiscard]] bool is_cycle() const { return is_cycle_; }
  [[nodiscard]] std::int64_t count() const { return one_day / length_; }
  [[nodiscard]] Micros length() const { return length_; }

  /// The number of the day in which the microsecond after `time` lies.
  [[nodiscard]] std::int64_t day_after(Instant time) const { return floor_divide(time - shift_, one_day); }
  [[nodiscard]] Instant start_of(std::int64_t day, std::int64_t part) const {
    return day * one_day + shift_ + part * length_;
  }
  /// The part in which the microsecond before `time` lies.
  [[nodiscard]] std::int64_t part_before(Instant time) const {
    return (time - 1 - start_of(day_after(time - 1), 0)) / length_;
  }

  /// How much of the time between two instants lies in that part of any day.
  [[nodiscard]] Micros overlap(Instant from, Instant to, std::int64_t part) const {
    const auto so_far = [&](Instant time) {
      const std::int64_t day = day_after(time);
      return day * length_ + std::clamp<Micros>(time - start_of(day, part), 0, length_);
    };
    return so_far(to) - so_far(from);
  }

 private:
  Micros length_;
  Micros shift_;  ///< From midnight to the start of the first part.
  bool is_cycle_;
};

}  // namespace sluice::internal::client
