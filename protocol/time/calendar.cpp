#include "protocol/time/calendar.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <iomanip>
#include <tuple>

#include "protocol/base/error.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal {
namespace {

std::vector<std::string> calendar_names() {
  return {"standard", "proleptic_gregorian", "julian",  "noleap", "all_leap",
          "360_day",  "gregorian",           "365_day", "366_day"};
}

/// In the standard calendar, the day after 4 October 1582 of the Julian one was 15 October of the Gregorian.
constexpr std::tuple first_gregorian_day{1582, 10, 15};
/// By so much the two calendars' counts of days differ for one and the same day.
constexpr std::int64_t gregorian_lag = 2;

/// For the calendars with one rule throughout.
std::int64_t days_before_year(Calendar calendar, std::int64_t year) {
  const auto multiples = [&](std::int64_t of) { return floor_divide(year + of - 1, of); };
  switch (calendar) {
    case Calendar::day_360: return 360 * year;
    case Calendar::noleap: return 365 * year;
    case Calendar::all_leap: return 366 * year;
    case Calendar::julian: return 365 * year + multiples(4);
    default: return 365 * year + multiples(4) - multiples(100) + multiples(400);
  }
}

std::int64_t day_number(Calendar calendar, std::int64_t year, int month, int day) {
  if (calendar == Calendar::standard) {
    return std::tuple(year, month, day) < first_gregorian_day
               ? day_number(Calendar::julian, year, month, day)
               : day_number(Calendar::proleptic_gregorian, year, month, day) + gregorian_lag;
  }
  constexpr std::array before{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
  const std::int64_t first = days_before_year(calendar, year);
  const bool follows_leap_day = month > 2 && days_before_year(calendar, year + 1) - first == 366;
  return first + (calendar == Calendar::day_360 ? 30 * (month - 1) : before.at(month - 1)) +
         int{follows_leap_day} + day - 1;
}

/// Takes numbers and separators off the start of a text.
class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : whole_(text), rest_(trim(text)) {}

  bool skip(std::string_view any_of) {
    const bool is_there = !rest_.empty() && any_of.find(rest_[0]) != std::string_view::npos;
    if (is_there) rest_ = trim(rest_.substr(1));
    return is_there;
  }

  std::int32_t number(std::int32_t least, std::int32_t most) {
    std::int32_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    require(error == std::errc{} && value >= least && value <= most);
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  Micros fraction() {
    Micros value = 0;
    for (Micros unit = one_second / 10;
         !rest_.empty() && std::isdigit(static_cast<unsigned char>(rest_[0])) != 0; unit /= 10) {
      value += unit * (rest_[0] - '0');
      rest_.remove_prefix(1);
    }
    return value;
  }

  [[nodiscard]] bool has_only_zone() const {
    const std::string_view zone = trim(rest_);
    const bool has_sign = zone.starts_with('+') || zone.starts_with('-');
    const bool is_zero = zone.find_first_not_of("0:", has_sign ? 1 : 0) == std::string_view::npos &&
                         zone.ends_with('0') && (has_sign || rest_.starts_with(' '));
    return zone.empty() || zone == "Z" || zone == "UTC" || zone == "GMT" || is_zero;
  }

  void require(bool condition) const {
    if (!condition)
      throw Error(Code::invalid, quote(whole_),
                  " is not a date, such as '1850-01-01' or '1850-01-01 06:00:00'");
  }

 private:
  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

std::string format_seconds(Micros length) {
  return cat(std::setprecision(16), static_cast<double>(length) / one_second);
}

Calendar parse_calendar(std::string_view text) {
  constexpr std::array aliases{Calendar::standard, Calendar::noleap, Calendar::all_leap};
  const std::size_t index = parse_choice(text, calendar_names());
  return index < 6 ? static_cast<Calendar>(index) : aliases.at(index - 6);
}

std::string name_of(Calendar calendar) { return calendar_names().at(static_cast<std::size_t>(calendar)); }

Date parse_date(std::string_view text) {
  DateScanner scanner(text);
  Date date{scanner.number(-limits::years, limits::years)};
  scanner.require(scanner.skip("-"));
  date.month = scanner.number(1, 12);
  scanner.require(scanner.skip("-"));
  date.day = scanner.number(1, 31);
  if (!scanner.has_only_zone()) {
    scanner.require(scanner.skip(" Tt_"));
    date.time_of_day = one_second * 3600 * scanner.number(0, 23);
    if (scanner.skip(":")) date.time_of_day += one_second * 60 * scanner.number(0, 59);
    if (scanner.skip(":")) date.time_of_day += one_second * scanner.number(0, 59);
    if (scanner.skip(".")) date.time_of_day += scanner.fraction();
  }
  scanner.require(scanner.has_only_zone());
  return date;
}

std::string format_date(const Date& date) {
  const auto padded = [](std::int64_t value, int width) {
    return cat(std::setfill('0'), std::setw(width), value);
  };
  const std::int64_t seconds = date.time_of_day / one_second;
  const Micros fraction = date.time_of_day % one_second;
  return cat(date.year < 0 ? "-" : "", padded(std::abs(date.year), 4), '-', padded(date.month, 2), '-',
             padded(date.day, 2), ' ', padded(seconds / 3600, 2), ':', padded(seconds / 60 % 60, 2), ':',
             padded(seconds % 60, 2), fraction != 0 ? '.' + padded(fraction, 6) : "");
}

Instant start_of_month(Calendar calendar, std::int64_t month) {
  const std::int64_t year = floor_divide(month, 12);
  return one_day * day_number(calendar, year, static_cast<int>(month - 12 * year) + 1, 1);
}

Instant instant_of(Calendar calendar, const Date& date) {
  const Instant instant = one_day * day_number(calendar, date.year, date.month, date.day) + date.time_of_day;
  const bool lacks_year = date.year < 1 && (calendar == Calendar::standard || calendar == Calendar::julian);
  if (lacks_year || date_of(calendar, instant) != date)
    throw Error(Code::invalid, "the calendar ", quote(name_of(calendar)), " has no date ", format_date(date));
  return instant;
}

Date date_of(Calendar calendar, Instant instant) {
  const std::int64_t day = floor_divide(instant, one_day);
  if (calendar == Calendar::standard) {
    const auto [year, month, first] = first_gregorian_day;
    return day < day_number(calendar, year, month, first)
               ? date_of(Calendar::julian, instant)
               : date_of(Calendar::proleptic_gregorian, instant - gregorian_lag * one_day);
  }
  std::int64_t month = floor_divide(day * 4800, days_before_year(calendar, 400));
  while (start_of_month(calendar, month) > instant) --month;
  while (start_of_month(calendar, month + 1) <= instant) ++month;
  const std::int64_t year = floor_divide(month, 12);
  return {static_cast<std::int32_t>(year), static_cast<std::int32_t>(month - 12 * year + 1),
          static_cast<std::int32_t>(day - start_of_month(calendar, month) / one_day + 1),
          instant - day * one_day};
}

}  // namespace sluice::internal
