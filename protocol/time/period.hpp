#pragma once

#include "protocol/time/calendar.hpp"

namespace sluice::internal {

/// So many steps, or so many of one unit of time.
struct Period {
  enum class Unit : std::uint8_t { step, microsecond, millisecond, second, minute, hour, day, month, year };
  Unit unit = Unit::step;
  std::int64_t count = 1;

  [[nodiscard]] bool is_steps() const { return unit == Unit::step; }
  /// At most one of the two is not zero.
  [[nodiscard]] std::int64_t months() const;
  [[nodiscard]] Micros length() const;
};
constexpr bool is_valid(Period::Unit unit) { return unit <= Period::Unit::year; }

/// "10 steps", "0.1 s", "6 h", "1 month" or "daily". Up to days, it takes the largest unit that gives a whole
/// number, so "24 h" is "1 day". It may be zero.
Period parse_period(std::string_view text);
std::string format_period(Period period);
/// A month after 31 January is the last of February.
Instant add(Calendar calendar, Instant instant, Period period);

/// The edges that a period of time puts on the calendar, each with an index.
class PeriodGrid {
 public:
  /// They count from the boundary of the period's unit at or before `start`, and are then moved by `offset`.
  PeriodGrid(Calendar calendar, Period period, Instant start, Period offset);

  [[nodiscard]] Instant at(std::int64_t index) const;
  /// Of the first edge that is not before `instant`.
  [[nodiscard]] std::int64_t index_from(Instant instant) const;
  [[nodiscard]] Instant first_after(Instant instant) const { return at(index_from(instant + 1)); }

 private:
  Calendar calendar_;
  Period period_;
  std::int64_t first_month_ = 0;
  Micros shift_ = 0;  ///< From the start of a month, or from the start of the calendar.
};

}  // namespace sluice::internal
