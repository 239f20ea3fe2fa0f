#include "client/bindings/xios/files/time_variables.hpp"

#include <algorithm>

#include "client/bindings/xios/files/grid_variables.hpp"

namespace sluice::internal::xios {

TimeVariables::TimeVariables(const Element& file, const ModelCalendar& calendar,
                             const std::vector<const TimeFilter*>& filters)
    : calendar_(calendar),
      dimension_{file.text("time_counter_name").value_or("time_counter")},
      mode_(file.text("time_counter").value_or("")),
      is_in_days_(file.text("time_units") == "days") {
  const auto has_windows = [](const TimeFilter* each) {
    return !each->is_once() && each->operation() != "instant";
  };
  const auto has_instants = [](const TimeFilter* each) { return each->operation() == "instant"; };
  counts_instants_ = mode_.starts_with("instant") ? std::ranges::any_of(filters, has_instants)
                                                  : std::ranges::none_of(filters, has_windows);
}

void TimeVariables::define_axis(FileDefinition& definition, const std::string& name, bool is_instant) {
  if (std::ranges::count(axes_, name, &Axis::name) > 0) return;
  const std::string origin = calendar_.format(calendar_.origin());
  AttributeList attributes;
  if (name == dimension_.name) attributes.text("axis", "T");
  attributes.text("standard_name", "time")
      .text("long_name", "Time axis")
      .text("calendar", calendar_.cf_name());
  attributes.text("units", cat(is_in_days_ ? "days" : "seconds", " since ", origin))
      .text("time_origin", origin)
      .text("bounds", name + "_bounds");
  const Id values = definition.define({name, Type::f64, {dimension_}, attributes});
  axes_.push_back({name, is_instant, values,
                   definition.define({name + "_bounds", Type::f64, {dimension_, {bounds_dimension, 2}}})});
}

std::vector<std::string> TimeVariables::define_for(const TimeFilter& filter, FileDefinition& definition) {
  if (filter.is_once()) return {};
  const bool is_instant = filter.operation() == "instant";
  const std::string kind = is_instant ? "instant" : "centered";
  const bool is_counter_only =
      is_instant == counts_instants_ && (mode_ == "exclusive" || mode_ == kind + "_exclusive");
  if (!is_counter_only) define_axis(definition, "time_" + kind, is_instant);
  if (mode_ == "record" && !record_numbers_)
    record_numbers_ =
        definition.define({dimension_.name, Type::f64, {dimension_}, AttributeList().text("axis", "T")});
  if (mode_ != "record" && mode_ != "none") define_axis(definition, dimension_.name, counts_instants_);
  return is_counter_only ? std::vector<std::string>{} : std::vector{"time_" + kind};
}

std::array<double, 3> TimeVariables::times_of(const Axis& axis, Instant start, Instant end) const {
  const Micros from = (axis.is_instant ? end : start) - calendar_.origin();
  const Micros to = end - calendar_.origin();
  // XIOS counts in whole seconds, also for the middle of a window.
  const Micros unit = from % one_second == 0 && to % one_second == 0 ? one_second : 1;
  const Micros middle = (from + to) / unit / 2 * unit;
  const auto in_units = [&](Micros time) {
    return static_cast<double>(time) / static_cast<double>(is_in_days_ ? calendar_.day_length() : one_second);
  };
  return {in_units(middle), in_units(from), in_units(to)};
}

void TimeVariables::put(client::Context& context, Instant start, Instant end, std::int64_t record) const {
  constexpr auto type = static_cast<int>(Type::f64);
  for (const Axis& axis : axes_) {
    const std::array times = times_of(axis, start, end);
    context.put(axis.values, type, times.data(), 1);
    context.put(axis.bounds, type, &times[1], 2);
  }
  const auto number = static_cast<double>(record);
  if (record_numbers_) context.put(*record_numbers_, type, &number, 1);
}

std::pair<std::string, double> TimeVariables::first_time(Instant start, Instant end) const {
  return {axes_.front().name, times_of(axes_.front(), start, end)[0]};
}

}  // namespace sluice::internal::xios
