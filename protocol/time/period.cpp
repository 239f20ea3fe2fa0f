#include "protocol/time/period.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "protocol/base/error.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal {
namespace {

using PeriodUnit = Period::Unit;

constexpr std::array<Micros, 9> unit_lengths{0,       1, 1000, one_second, 60 * one_second, 3600 * one_second,
                                             one_day, 0, 0};

Period in_largest_unit(Micros length) {
  auto unit = static_cast<std::size_t>(PeriodUnit::day);
  while (length % unit_lengths.at(unit) != 0) --unit;
  return {static_cast<PeriodUnit>(unit), length / unit_lengths.at(unit)};
}

/// The units that durations lack, or in which a period may be longer than a duration.
std::optional<Period> long_unit(const std::string& word) {
  const std::map<std::string, Period> units{{"step steps timestep timesteps ts", {PeriodUnit::step, 1}},
                                            {"d day days", {PeriodUnit::day, 1}},
                                            {"w week weeks", {PeriodUnit::day, 7}},
                                            {"mo mon mons month months", {PeriodUnit::month, 1}},
                                            {"y yr yrs year years", {PeriodUnit::year, 1}},
                                            {"decade decades", {PeriodUnit::year, 10}}};
  for (const auto& [spellings, period] : units) {
    if (std::ranges::count(split_words(spellings), word) > 0) return period;
  }
  return std::nullopt;
}

}  // namespace

std::int64_t Period::months() const {
  return unit == Unit::year ? 12 * count : (unit == Unit::month ? count : 0);
}
Micros Period::length() const { return count * unit_lengths.at(static_cast<std::size_t>(unit)); }

Period parse_period(std::string_view text) {
  const std::map<std::string, std::string> frequency_words{
      {"hourly", "1 h"},   {"hour", "1 h"},   {"daily", "1 d"}, {"weekly", "1 w"},
      {"monthly", "1 mo"}, {"yearly", "1 y"}, {"annual", "1 y"}};
  std::string plain = lowercase(trim(with_plain_spaces(text)));
  if (frequency_words.contains(plain)) plain = frequency_words.at(plain);
  const std::size_t word = plain.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1;
  if (word == plain.size() && !attempt([&] { parse_number(plain); }))
    throw Error(Code::invalid, quote(text), " needs a unit, such as 's', 'days' or 'steps'");
  if (plain.substr(word) == "m")
    throw Error(Code::invalid, quote(text),
                " is ambiguous: 'm' could be minutes or months; write 'min' or 'month'");

  const auto unit = long_unit(plain.substr(word));
  double number = 1;
  if (!unit || (word > 0 && attempt([&] { number = parse_number(plain.substr(0, word)); }))) {
    Duration duration{};
    if (const auto failure = attempt([&] { duration = parse_duration(text); }))
      throw Error(failure->code, failure->message, "; a period may also be in steps, months or years");
    if (duration.count() % 1000 != 0)
      throw Error(Code::invalid, quote(text), " is not a whole number of microseconds");
    return in_largest_unit(duration.count() / 1000);
  }
  if (std::isnan(number) || number < 0) throw Error(Code::invalid, quote(text), " is negative, or no number");
  const double most = unit->is_steps() ? 1e15
                                       : limits::years / 4.0 *
                                             (unit->months() > 0 ? 12.0 / static_cast<double>(unit->months())
                                                                 : 360.0 / static_cast<double>(unit->count));
  if (number > most) throw Error(Code::limit, quote(text), " is too long");
  if (unit->length() > 0) return in_largest_unit(std::llround(number * static_cast<double>(unit->length())));
  if (number == std::floor(number)) return {unit->unit, std::llround(number) * unit->count};
  const double months = number * static_cast<double>(unit->months());
  if (unit->is_steps() || months != std::floor(months))
    throw Error(Code::invalid, quote(text), " is not a whole number of ",
                unit->is_steps() ? "steps" : "months");
  return {PeriodUnit::month, std::llround(months)};
}

std::string format_period(Period period) {
  constexpr std::array names{"step", "microsecond", "millisecond", "second", "minute",
                             "hour", "day",         "month",       "year"};
  return cat(period.count, ' ', names.at(static_cast<std::size_t>(period.unit)),
             period.count == 1 ? "" : "s");
}

Instant add(Calendar calendar, Instant instant, Period period) {
  if (period.months() == 0) return instant + period.length();
  const Date date = date_of(calendar, instant);
  const std::int64_t month = month_of(date) + period.months();
  return date.time_of_day + std::min(start_of_month(calendar, month) + (date.day - 1) * one_day,
                                     start_of_month(calendar, month + 1) - one_day);
}

PeriodGrid::PeriodGrid(Calendar calendar, Period period, Instant start, Period offset)
    : calendar_(calendar), period_(period), shift_(offset.length()) {
  if (period.months() > 0) {
    const Date date = date_of(calendar, start);
    first_month_ = month_of(date) - (period.unit == PeriodUnit::year ? date.month - 1 : 0) + offset.months();
  } else {
    const Micros unit = period.length() / period.count;
    shift_ += floor_divide(start, unit) * unit;
  }
}

Instant PeriodGrid::at(std::int64_t index) const {
  if (period_.months() == 0) return shift_ + index * period_.length();
  return shift_ + start_of_month(calendar_, first_month_ + index * period_.months());
}

std::int64_t PeriodGrid::index_from(Instant instant) const {
  const Instant before = instant - 1 - shift_;
  if (period_.months() == 0) return floor_divide(before, period_.length()) + 1;
  return floor_divide(month_of(date_of(calendar_, before)) - first_month_, period_.months()) + 1;
}

}  // namespace sluice::internal
