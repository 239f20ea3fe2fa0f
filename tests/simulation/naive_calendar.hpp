#pragma once

#include <string>
#include <vector>

#include "protocol/time/period.hpp"

namespace sluice::internal::simulation {

/// Seconds since the run's start.
using Seconds = std::int64_t;
inline constexpr Seconds hour_seconds = 3600;
inline constexpr Seconds day_seconds = 24 * hour_seconds;

/// The dates of one run. It finds them by counting months, and calls none of the product's code.
struct NaiveCalendar {
  /// Returns the edges that a period puts on the calendar, from one before the run's start to one after
  /// `end`.
  [[nodiscard]] std::vector<Seconds> edges(Period period, Seconds offset, Seconds end) const;
  /// Returns a date in the form "18500101T060000".
  [[nodiscard]] std::string format(Seconds time) const;
  /// Returns the run's start in the form "1850-1-1 6:00".
  [[nodiscard]] std::string start_text() const;

  std::string name;              ///< As CF has it. The standard calendar is right only after 1582.
  std::int64_t first_month = 0;  ///< Months count from January of year 0.
  Seconds into_first_month = 0;  ///< How far into that month the run starts. It is whole hours.

 private:
  [[nodiscard]] Seconds length_of(std::int64_t month) const;
  [[nodiscard]] Seconds start_of(std::int64_t month) const;
};

}  // namespace sluice::internal::simulation
