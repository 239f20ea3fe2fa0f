#include "config/xios/calendar.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iomanip>
#include <utility>

#include "protocol/base/limits.hpp"

namespace sluice::internal::xios {
namespace {

constexpr Micros one_minute = 60 * one_second;
constexpr Micros one_hour = 60 * one_minute;
/// Sums of two times stay in range if each is at most this.
constexpr double longest_time = 4e18;

Error beyond_calendar() {
  return {Code::limit, "a date is beyond the limit of ", limits::years, " years from year 0"};
}

}  // namespace

std::string format_date_time(const DateTime& date) {
  const auto padded = [](std::int32_t value, int width) {
    return cat(std::setfill('0'), std::internal, std::setw(width), value);
  };
  return cat(padded(date.year, 4), '-', padded(date.month, 2), '-', padded(date.day, 2), ' ',
             padded(date.hour, 2), ':', padded(date.minute, 2), ':', padded(date.second, 2));
}

ModelCalendar::ModelCalendar(const Element& element) : timestep_(element.span("timestep")) {
  const std::map<std::string, Calendar> standard{{"Gregorian", Calendar::proleptic_gregorian},
                                                 {"Julian", Calendar::julian},
                                                 {"D360", Calendar::day_360},
                                                 {"AllLeap", Calendar::all_leap},
                                                 {"NoLeap", Calendar::noleap}};
  const auto type = element.required<std::string>("type");
  if (standard.contains(type)) {
    standard_ = standard.at(type);
    for (const char* name : {"day_length", "month_lengths", "year_length", "leap_year_month",
                             "leap_year_drift", "leap_year_drift_offset"}) {
      if (element.has(name)) throw element.error(quote(name), " is only for the type 'user_defined'");
    }
  } else {
    read_user_calendar(element);
  }
  if (timestep_ && timestep_->parts[TimeSpan::timestep] != 0)
    throw element.error("the timestep cannot be given in 'ts'");
  placing_errors(element.place(), [&] {
    origin_ = instant_of(element.date("time_origin").value_or(DateText{{0}}));
    start_ = instant_of(element.date("start_date").value_or(DateText{{0}}));
  });
}

void ModelCalendar::read_user_calendar(const Element& element) {
  const auto day_seconds = element.required<double>("day_length");
  const Array* lengths = element.array("month_lengths");
  has_months_ = lengths != nullptr;
  if (has_months_ == element.has("year_length"))
    throw element.error("a user_defined calendar needs either 'month_lengths' or 'year_length'");
  day_length_ = std::llround(day_seconds) * one_second;
  std::vector<double> seconds{element.number("year_length").value_or(0)};
  if (has_months_) seconds = lengths->numbers;
  month_starts_ = {0};
  for (double each : seconds) {
    if (has_months_) each *= day_seconds;
    if (each < 1 || day_seconds < 1 || each * static_cast<double>(seconds.size()) > 1e12)
      throw element.error("the lengths of its days, months and years must be from 1 to 1e12 seconds");
    month_starts_.push_back(month_starts_.back() + std::llround(each) * one_second);
  }
  months_ = std::ssize(seconds);
  if (months_ == 0) throw element.error("'month_lengths' is empty");
  if (!element.has("leap_year_month") && !element.has("leap_year_drift") &&
      !element.has("leap_year_drift_offset"))
    return;
  leap_month_ = std::llround(element.required<double>("leap_year_month"));
  drift_ = element.required<double>("leap_year_drift");
  drift_offset_ = element.number("leap_year_drift_offset").value_or(0);
  const auto is_fraction = [](double value) { return value >= 0 && value < 1; };
  if (!has_months_ || leap_month_ < 1 || leap_month_ > months_ || !is_fraction(drift_) ||
      !is_fraction(drift_offset_))
    throw element.error("'leap_year_month' must be one of 'month_lengths', and each drift from 0 to below 1");
  origin_year_ = element.date("time_origin").value_or(DateText{{0}}).numbers[0];
}

const TimeSpan& ModelCalendar::timestep() const {
  if (!timestep_)
    throw Error(Code::out_of_order,
                "the calendar has no timestep; set it in the XML or with xios_set_timestep");
  return *timestep_;
}

std::string ModelCalendar::cf_name() const {
  if (!standard_) return "user_defined";
  const bool is_after_reform = std::min(start_, origin_) >= instant_of(DateTime{1582, 10, 15});
  return standard_ == Calendar::proleptic_gregorian && is_after_reform ? "gregorian" : name_of(*standard_);
}

Instant ModelCalendar::month_start(std::int64_t month) const {
  const std::int64_t year = floor_divide(month, months_);
  const double year_length = standard_ ? 0 : static_cast<double>(month_starts_.back() + day_length_);
  if (standard_ ? std::abs(year) > limits::years
                : std::abs(static_cast<double>(year)) * year_length > longest_time)
    throw beyond_calendar();
  if (standard_) return start_of_month(*standard_, month);
  // A year has a leap day if the drift reaches a further whole day by its end.
  const auto leap_days_before = [&](std::int64_t each) {
    return std::llround(
        std::floor(drift_offset_ + drift_ * static_cast<double>(each - origin_year_) + 1e-12));
  };
  const std::int64_t within = month - year * months_;
  return year * month_starts_.back() + month_starts_[within] +
         day_length_ * leap_days_before(within >= leap_month_ ? year + 1 : year);
}

std::int64_t ModelCalendar::month_at(Instant instant) const {
  const double year_length =
      standard_ ? static_cast<double>(month_start(4800)) / 400
                : static_cast<double>(month_starts_.back()) + drift_ * static_cast<double>(day_length_);
  std::int64_t month = std::llround(static_cast<double>(instant - month_start(0)) / year_length) * months_;
  while (month_start(month) > instant) --month;
  while (month_start(month + 1) <= instant) ++month;
  return month;
}

Instant ModelCalendar::instant_of(const DateTime& date) const {
  const double seconds = (date.day - 1.0) * static_cast<double>(day_length_) / one_second +
                         3600.0 * date.hour + 60.0 * date.minute + date.second;
  if (std::abs(seconds) * one_second > longest_time) throw beyond_calendar();
  return month_start(date.year * months_ + date.month - 1) + std::llround(seconds) * one_second;
}

Instant ModelCalendar::instant_of(const DateText& text) const {
  std::vector<std::int32_t> given = text.numbers;
  // A calendar without months has dates without them, and one with a year of a day or less has no days.
  if (!has_months_ && given.size() < 6)
    given.insert(given.begin() + 1, month_starts_.back() <= day_length_ ? 2 : 1, 1);
  std::array<std::int32_t, 6> numbers{0, 1, 1, 0, 0, 0};
  std::copy_n(given.begin(), std::min(given.size(), numbers.size()), numbers.begin());
  const auto date = std::bit_cast<DateTime>(numbers);
  const Instant instant = instant_of(date);
  // NEMO gives a start of all zeros to the context that reads its restart, since it has no date yet.
  if (numbers != decltype(numbers){} && format(instant) != format_date_time(date))
    throw Error(Code::invalid, "the calendar has no date ", format_date_time(date));
  return add_months_last(instant, text.offset);
}

DateTime ModelCalendar::date_of(Instant instant) const {
  const std::int64_t month = month_at(instant);
  const std::int64_t year = floor_divide(month, months_);
  const Micros in_month = instant - month_start(month);
  const Micros in_day = in_month % day_length_;
  const auto narrow = [](std::int64_t value) { return static_cast<std::int32_t>(value); };
  return {narrow(year),
          narrow(month - year * months_ + 1),
          narrow(in_month / day_length_ + 1),
          narrow(in_day / one_hour),
          narrow(in_day / one_minute % 60),
          narrow(in_day / one_second % 60)};
}

TimeSpan ModelCalendar::without_steps(TimeSpan span) const {
  const double steps = std::exchange(span.parts[TimeSpan::timestep], 0);
  return steps == 0 ? span : span + timestep() * steps;
}

std::pair<std::int64_t, Micros> ModelCalendar::split(const TimeSpan& span) const {
  const auto [years, own_months, days, hours, minutes, seconds, steps] = without_steps(span).parts;
  if (!has_months_ && own_months != 0) throw Error(Code::invalid, "the calendar has no months");
  const double months = years * static_cast<double>(months_) + own_months;
  double whole = std::round(months);
  double length =
      days * static_cast<double>(day_length_) + (3600 * hours + 60 * minutes + seconds) * one_second;
  if (std::abs(months - whole) > 1e-9) {
    if (has_months_ && standard_ != Calendar::day_360)
      throw Error(Code::invalid, quote(format_span(span)),
                  " is not a whole number of months, so it has no clear length");
    whole = std::floor(months);
    length += (months - whole) * static_cast<double>(month_start(1) - month_start(0));
  }
  const bool is_within_limits = std::abs(whole) < 1e9 && std::abs(length) < longest_time;
  if (!is_within_limits) throw beyond_calendar();
  return {std::llround(whole), std::llround(length)};
}

Instant ModelCalendar::add_months(Instant instant, std::int64_t months) const {
  if (months == 0) return instant;
  const std::int64_t month = month_at(instant);
  const Micros in_month = instant - month_start(month);
  const Instant moved = month_start(month + months) + in_month;
  const Instant end = month_start(month + months + 1);
  return moved < end ? moved : end - day_length_ + in_month % day_length_;
}

Instant ModelCalendar::add(Instant instant, const TimeSpan& span) const {
  const auto [months, length] = split(span);
  return add_months(instant, months) + length;
}

Instant ModelCalendar::add_months_last(Instant instant, const TimeSpan& span) const {
  const auto [months, length] = split(span);
  return add_months(instant + length, months);
}

bool ModelCalendar::is_time_of_step(Instant instant) const {
  const auto time_of = [&](double step) { return after_start(TimeSpan::steps(step)); };
  // Steps of months differ in length, so the guess is improved a few times.
  const auto length = static_cast<double>(time_of(1) - start_);
  double step = 0;
  for (int round = 0; round < 8; ++round)
    step += std::round(static_cast<double>(instant - time_of(step)) / length);
  return std::abs(time_of(step) - instant) <= 1;
}

}  // namespace sluice::internal::xios
