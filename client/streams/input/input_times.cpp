#include "client/streams/input/input_times.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "protocol/base/limits.hpp"

namespace sluice::internal::client {
namespace {

/// A month has up to 31 days and at least 28, so a gap is one of over 7/4 of the usual spacing.
bool is_gap(Micros length, Micros usual) { return length / 7 > usual / 4; }

Micros unit_length(std::string unit, Calendar calendar) {
  if (unit.size() > 2 && unit.ends_with('s')) unit.pop_back();
  const std::map<std::string, Micros> lengths{
      {"microsecond", 1},          {"millisecond", 1000},    {"s", one_second},
      {"sec", one_second},         {"second", one_second},   {"min", 60 * one_second},
      {"minute", 60 * one_second}, {"h", 3600 * one_second}, {"hr", 3600 * one_second},
      {"hour", 3600 * one_second}, {"d", one_day},           {"day", one_day}};
  if (lengths.contains(unit)) return lengths.at(unit);
  if (unit == "month" && calendar == Calendar::day_360) return 30 * one_day;
  throw Error(Code::invalid,
              "it must count seconds, minutes, hours or days, since other units have no fixed length");
}

bool can_match(Calendar one, Calendar other) {
  const auto is_special = [](Calendar each) { return each == Calendar::day_360 || each == Calendar::julian; };
  return one == other || (!is_special(one) && !is_special(other));
}

}  // namespace

std::vector<Instant> decode_times(const Variable& time, std::span<const double> values, Calendar calendar) {
  const std::string units = text_of(time.attributes, "units");
  Micros unit = 0;
  Instant epoch = 0;
  const auto failure = attempt([&] {
    const std::vector<std::string> words = split_words(units);
    if (words.size() < 3 || lowercase(words[1]) != "since")
      throw Error(Code::invalid, "expected a form such as 'days since 1850-01-01'");
    unit = unit_length(lowercase(words[0]), calendar);
    epoch = instant_of(calendar, parse_date(join({words.begin() + 2, words.end()}, " ")));
  });
  if (failure)
    throw Error(Code::invalid, "its ", quote(time.name), " has the units ", quote(units), ": ",
                failure->message);
  std::vector<Instant> times;
  for (const double value : values) {
    double length = value * static_cast<double>(unit);
    if (std::isnan(length) || std::abs(length) > 365.0 * limits::years * one_day)
      throw Error(Code::range, "the time of its record ", times.size(), " is missing, or out of range");
    // An hour is no exact fraction of a day, so a time that differs from a round one only by rounding is that
    // one.
    const double error = std::abs(length) * (time.type == Type::f32 ? 1.2e-7 : 1e-15);
    for (const double round : {3600.0 * one_second, 60.0 * one_second, 1.0 * one_second}) {
      if (std::abs(std::remainder(length, round)) <= error) length -= std::remainder(length, round);
    }
    times.push_back(epoch + std::llround(length));
  }
  return times;
}

InputTimes::InputTimes(const InputRule& rule, ModelClock clock, Calendar calendar, std::vector<File> files)
    : rule_(rule), clock_(clock), calendar_(calendar) {
  if (!can_match(clock.calendar, calendar)) {
    throw Error(Code::mismatch, quote(files.front().path), " has the calendar ", name_of(calendar),
                ", whose days cannot be matched with those of the model's calendar ",
                name_of(clock.calendar));
  }
  Micros shortest = std::numeric_limits<Micros>::max();
  for (File& file : files) {
    paths_.push_back(std::move(file.path));
    for (std::int64_t index = 0; index < std::ssize(file.times); ++index) {
      const Record& added = records_.emplace_back(Record{file.times[index], paths_.size() - 1, index});
      if (records_.size() == 1) continue;
      const Record& before = records_[records_.size() - 2];
      if (added.time <= before.time)
        throw Error(Code::range, "its times must rise, but ", describe(added), " follows ", describe(before));
      if (index > 0) usual_spacing_ = std::max(usual_spacing_, added.time - before.time);
      shortest = std::min(shortest, added.time - before.time);
    }
  }
  if (usual_spacing_ == 0) usual_spacing_ = shortest;  // Each file has one record.
  if (rule.outside == InputRule::Outside::cycle && records_.size() > 1) find_cycle();
}

/// The cycle is the whole years that the records cover. Records beyond them, such as a second January, do no
/// harm.
void InputTimes::find_cycle() {
  const Instant first = records_.front().time;
  const Instant last = records_.back().time;
  // With one record in each year, the last is no repeat of the first, but stands for a year of its own.
  const Instant covered = last + (usual_spacing_ >= 360 * one_day ? 180 * one_day : 0);
  for (cycle_years_ = 1; years_later(first, cycle_years_) < covered;) ++cycle_years_;
  if (is_gap(years_later(first, cycle_years_) - last, usual_spacing_)) --cycle_years_;
  if (cycle_years_ == 0)
    throw Error(Code::range, "'outside: cycle' repeats whole years, but the data run only from ",
                describe(records_.front()), " to ", describe(records_.back()));
}

std::string InputTimes::describe(const Record& record) const {
  return cat(format_date(date_of(calendar_, record.time)), " (record ", record.index, " of ",
             quote(path_of(record)), ')');
}

Instant InputTimes::in_year(Date date, std::int64_t year) const {
  date.year = static_cast<std::int32_t>(year);
  const Micros february = start_of_month(calendar_, 12 * year + 2) - start_of_month(calendar_, 12 * year + 1);
  if (date.month == 2 && date.day == 29 && february == 28 * one_day) date.day = 28;
  return instant_of(calendar_, date);
}

Instant InputTimes::years_later(Instant instant, std::int64_t years) const {
  const Date date = date_of(calendar_, instant);
  return in_year(date, date.year + years);
}

Instant InputTimes::to_file_time(Instant time) const {
  const Date date = date_of(clock_.calendar, time);
  if (cycle_years_ == 0) return in_year(date, date.year);
  const std::int64_t first_year = date_of(calendar_, records_.front().time).year;
  const std::int64_t year = date.year - floor_divide(date.year - first_year, cycle_years_) * cycle_years_;
  return in_year(date, in_year(date, year) < records_.front().time ? year + cycle_years_ : year);
}

void InputTimes::require_no_gap(Instant time, const std::function<std::string(Instant)>& path_at) const {
  for (std::size_t i = 1; i < records_.size(); ++i) {
    const Record& before = records_[i - 1];
    const Record& after = records_[i];
    const bool is_ahead = cycle_years_ > 0 || after.time > to_file_time(time);
    if (after.index > 0 || !is_ahead || !is_gap(after.time - before.time, usual_spacing_)) continue;
    const std::string expected = path_at(std::midpoint(before.time, after.time));
    throw Error(Code::absent, "its times have a gap from ", describe(before), " to ", describe(after), ". ",
                std::ranges::count(paths_, expected) > 0 ? "Records are missing"
                                                         : cat("The file ", quote(expected), " is missing"),
                ". If the run ends before the gap, move the later files away");
  }
}

InputTimes::Bracket InputTimes::at(Instant time) const {
  const Instant own = to_file_time(time);
  const std::size_t last = records_.size() - 1;
  const std::size_t later = std::ranges::upper_bound(records_, own, {}, &Record::time) - records_.begin();
  if (later > 0 && records_[later - 1].time == own) return {later - 1, later - 1};
  const std::size_t nearest_end = later == 0 ? 0 : last;
  if ((later == 0 || later > last) && cycle_years_ == 0) {
    if (rule_.outside != InputRule::Outside::error) return {nearest_end, nearest_end};
    throw Error(Code::range, "the time ", clock_.format(time), " is beyond the data, which ",
                later == 0 ? "start" : "end", " at ", describe(records_[nearest_end]),
                ". Add the missing file, or set 'outside' to hold or cycle");
  }
  const std::size_t before = later - 1;
  const std::size_t after = later > last ? 0 : later;
  const Instant start = records_[before].time;
  const Instant end = later > last ? years_later(records_.front().time, cycle_years_) : records_[later].time;
  const double weight = static_cast<double>(own - start) / static_cast<double>(end - start);
  if (rule_.interpolation == InputRule::Interpolation::linear) return {before, after, weight};
  const std::size_t chosen =
      rule_.interpolation == InputRule::Interpolation::nearest && weight > 0.5 ? after : before;
  return {chosen, chosen};
}

std::optional<std::size_t> InputTimes::after(std::size_t record) const {
  if (record + 1 < records_.size()) return record + 1;
  return cycle_years_ > 0 ? std::optional<std::size_t>(0) : std::nullopt;
}

}  // namespace sluice::internal::client
