// The calls on the current context's calendar, and on dates and durations.
#include "client/bindings/xios/api/binding.hpp"

namespace sluice::internal::xios {
namespace {

const ModelCalendar& current_calendar() { return Binding::get().current().calendar(); }

}  // namespace

extern "C" {

/// Fails at once if the attributes that the model has just set describe no calendar.
SLUICE_API void sluice_xios_check_calendar() {
  guarded("defining the calendar", [] { current_calendar(); });
}

SLUICE_API void sluice_xios_update_calendar(int step) {
  constexpr const char* call = "xios_update_calendar";
  guarded(call, [&] {
    const ModelContext& context = Binding::get().current();
    ModelRun& run = context.running();
    context.call(call, [&](client::Context& /*connected*/) { run.move_to_step(step); });
  });
}

SLUICE_API void sluice_xios_get_dates(DateTime* origin, DateTime* start, DateTime* current) {
  guarded("getting a date", [&] {
    const ModelCalendar& calendar = current_calendar();
    const auto& run = Binding::get().current().run;
    if (origin != nullptr) *origin = calendar.date_of(calendar.origin());
    if (start != nullptr) *start = calendar.date_of(calendar.start());
    if (current != nullptr) *current = calendar.date_of(run ? run->clock().now : calendar.start());
  });
}

SLUICE_API void sluice_xios_add_to_date(const DateTime* date, const TimeSpan* span, DateTime* sum) {
  guarded("adding to a date", [&] {
    const ModelCalendar& calendar = current_calendar();
    *sum = calendar.date_of(calendar.add_months_last(calendar.instant_of(*date), *span));
  });
}

SLUICE_API std::int64_t sluice_xios_seconds_since_origin(const DateTime* date) {
  return guarded("converting a date", [&] {
    const ModelCalendar& calendar = current_calendar();
    return floor_divide(calendar.instant_of(*date) - calendar.origin(), one_second);
  });
}

SLUICE_API int sluice_xios_day_length() {
  return guarded("xios_get_day_length_in_seconds",
                 [] { return static_cast<int>(current_calendar().day_length() / one_second); });
}

SLUICE_API void sluice_xios_format_date(const DateTime* date, char* text, int length) {
  guarded("xios_date_convert_to_string", [&] { give_text(format_date_time(*date), text, length); });
}

SLUICE_API void sluice_xios_parse_date(const char* text, int length, DateTime* date) {
  guarded("xios_date_convert_from_string", [&] {
    const ModelCalendar& calendar = current_calendar();
    *date = calendar.date_of(calendar.instant_of(parse_date_text(text_of(text, length))));
  });
}

SLUICE_API void sluice_xios_format_duration(const TimeSpan* span, char* text, int length) {
  guarded("xios_duration_convert_to_string", [&] { give_text(format_span(*span), text, length); });
}

SLUICE_API void sluice_xios_parse_duration(const char* text, int length, TimeSpan* span) {
  guarded("xios_duration_convert_from_string", [&] { *span = parse_span(text_of(text, length)); });
}
}

}  // namespace sluice::internal::xios
