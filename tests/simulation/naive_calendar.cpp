#include "tests/simulation/naive_calendar.hpp"

#include <array>

#include "protocol/text/text.hpp"

namespace sluice::internal::simulation {

Seconds NaiveCalendar::length_of(std::int64_t month) const {
  if (name == "360_day") return 30 * day_seconds;
  const std::int64_t year = month / 12;
  const bool is_leap = name == "all_leap" || (name != "noleap" && year % 4 == 0 &&
                                              (name == "julian" || year % 100 != 0 || year % 400 == 0));
  return day_seconds *
         std::array{31, is_leap ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}.at(month % 12);
}

Seconds NaiveCalendar::start_of(std::int64_t month) const {
  Seconds time = -into_first_month;
  for (std::int64_t each = first_month; each < month; ++each) time += length_of(each);
  for (std::int64_t each = month; each < first_month; ++each) time -= length_of(each);
  return time;
}

std::vector<Seconds> NaiveCalendar::edges(Period period, Seconds offset, Seconds end) const {
  const auto edge = [&](std::int64_t index) {
    const std::int64_t units = index * period.count;
    if (period.unit == Period::Unit::hour) return offset + units * hour_seconds;
    if (period.unit == Period::Unit::day)
      return offset + units * day_seconds - into_first_month % day_seconds;
    if (period.unit == Period::Unit::month) return offset + start_of(first_month + units);
    return offset + start_of((first_month / 12 + units) * 12);
  };
  std::int64_t index = 0;
  while (edge(index) >= 0) --index;
  std::vector<Seconds> all{edge(index)};
  while (all.back() <= end) all.push_back(edge(++index));
  return all;
}

std::string NaiveCalendar::format(Seconds time) const {
  std::int64_t month = first_month;
  Seconds rest = into_first_month + time;
  while (rest < 0) rest += length_of(--month);
  while (rest >= length_of(month)) rest -= length_of(month++);
  const auto two_digits = [](std::int64_t number) { return std::to_string(100 + number).substr(1); };
  return std::to_string(month / 12) + two_digits(month % 12 + 1) + two_digits(rest / day_seconds + 1) + 'T' +
         two_digits(rest % day_seconds / hour_seconds) + two_digits(rest / 60 % 60) + two_digits(rest % 60);
}

std::string NaiveCalendar::start_text() const {
  return cat(first_month / 12, '-', first_month % 12 + 1, '-', into_first_month / day_seconds + 1, ' ',
             into_first_month % day_seconds / hour_seconds, ":00");
}

}  // namespace sluice::internal::simulation
