#pragma once

#include "config/xios/definitions.hpp"
#include "protocol/time/calendar.hpp"

namespace sluice::internal::xios {

/// An xios_date.
struct DateTime {
  std::int32_t year = 0;
  std::int32_t month = 1;
  std::int32_t day = 1;
  std::int32_t hour = 0;
  std::int32_t minute = 0;
  std::int32_t second = 0;
};

std::string format_date_time(const DateTime& date);

/// A context's calendar, with its start, its origin and its time step. It is one of CF's, or the user's own.
class ModelCalendar {
 public:
  /// Throws if the element's attributes do not describe a calendar.
  explicit ModelCalendar(const Element& element);

  [[nodiscard]] Instant start() const { return start_; }
  [[nodiscard]] Instant origin() const { return origin_; }
  /// Throws if it has not been set.
  [[nodiscard]] const TimeSpan& timestep() const;
  [[nodiscard]] Micros day_length() const { return day_length_; }
  /// Its name in the attribute `calendar` of a file.
  [[nodiscard]] std::string cf_name() const;

  /// A day that is past the end of its month counts on into the next.
  [[nodiscard]] Instant instant_of(const DateTime& date) const;
  /// Throws unless the calendar has that date.
  [[nodiscard]] Instant instant_of(const DateText& text) const;
  [[nodiscard]] DateTime date_of(Instant instant) const;
  [[nodiscard]] std::string format(Instant instant) const { return format_date_time(date_of(instant)); }

  /// The same span, with its time steps expressed in the other units.
  [[nodiscard]] TimeSpan without_steps(TimeSpan span) const;
  /// Adds the years and months, and then the rest. A month after 31 January is the last of February.
  [[nodiscard]] Instant add(Instant instant, const TimeSpan& span) const;
  /// Adds the years and months last, as XIOS does for a model's own dates.
  [[nodiscard]] Instant add_months_last(Instant instant, const TimeSpan& span) const;
  [[nodiscard]] Instant after_start(const TimeSpan& span) const { return add(start_, span); }
  /// Whether a whole number of steps leads from the start to that time.
  [[nodiscard]] bool is_time_of_step(Instant instant) const;

 private:
  void read_user_calendar(const Element& element);
  /// Months count from the first of year 0.
  [[nodiscard]] Instant month_start(std::int64_t month) const;
  [[nodiscard]] std::int64_t month_at(Instant instant) const;
  [[nodiscard]] Instant add_months(Instant instant, std::int64_t months) const;
  /// Splits a span into whole months and a fixed length.
  [[nodiscard]] std::pair<std::int64_t, Micros> split(const TimeSpan& span) const;

  std::optional<Calendar> standard_;
  std::optional<TimeSpan> timestep_;
  Instant start_ = 0;
  Instant origin_ = 0;
  Micros day_length_ = one_day;
  std::int64_t months_ = 12;

  // These describe a calendar of the user's. One without months has a single one, as long as its year.
  bool has_months_ = true;
  std::vector<Micros> month_starts_;  ///< In a year without a leap day. The last is the year's end.
  std::int64_t leap_month_ = 0;
  std::int64_t origin_year_ = 0;
  double drift_ = 0;
  double drift_offset_ = 0;
};

}  // namespace sluice::internal::xios
