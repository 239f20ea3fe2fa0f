#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sluice::internal {

/// Model time is counted in whole microseconds, so that windows neither drift nor leave gaps.
using Micros = std::int64_t;
/// Since the start of year 0 in some calendar.
using Instant = Micros;

inline constexpr Micros one_second = 1'000'000;
inline constexpr Micros one_day = 86'400 * one_second;
/// Returns the number of seconds, without a unit.
std::string format_seconds(Micros length);

enum class Calendar : std::uint8_t { standard, proleptic_gregorian, julian, noleap, all_leap, day_360 };
constexpr bool is_valid(Calendar calendar) { return calendar <= Calendar::day_360; }
/// CF's names and their aliases.
Calendar parse_calendar(std::string_view text);
std::string name_of(Calendar calendar);

struct Date {
  std::int32_t year = 0;
  std::int32_t month = 1;
  std::int32_t day = 1;
  Micros time_of_day = 0;
  bool operator==(const Date&) const = default;
};

/// "1850-01-01", "1850-1-1 06:00" or "1850-01-01T06:00:00.5Z". Whether the day exists is the calendar's to
/// say.
Date parse_date(std::string_view text);
/// "1850-01-01 06:00:00", with a fraction if it has one.
std::string format_date(const Date& date);

/// Throws unless the calendar has that day.
Instant instant_of(Calendar calendar, const Date& date);
Date date_of(Calendar calendar, Instant instant);
/// When a month starts. Months count from January of year 0.
Instant start_of_month(Calendar calendar, std::int64_t month);
inline std::int64_t month_of(const Date& date) { return std::int64_t{12} * date.year + date.month - 1; }

/// Rounds towards minus infinity.
constexpr std::int64_t floor_divide(std::int64_t value, std::int64_t by) {
  return value / by - (value % by < 0 ? 1 : 0);
}

}  // namespace sluice::internal
