#include "client/streams/output/time_axis.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace sluice::internal::client {

TimeAxis::TimeAxis(std::string name, const StreamRule& rule, const Timetable& timetable, const FilePlan& file)
    : name_(std::move(name)),
      timetable_(timetable),
      stamping_(rule.timing.stamping),
      unit_(rule.timing.time_unit),
      day_parts_(rule.timing),
      has_bounds_(file.has_reductions()) {
  for (const VariablePlan& variable : file.variables) {
    const std::string& taken = variable.name();
    if (taken == name_ || taken == bounds_name() || taken == instant_name()) {
      throw Error(Code::invalid, variable.rule.place, ": variable ", quote(taken),
                  " would collide with the stream's own time; give it another name with 'as'");
    }
    has_instant_time_ = has_instant_time_ || (has_bounds_ && variable.is_instant());
    const auto clashes = [](const Dimension& each) { return each.name == "bnds" && each.length != 2; };
    if (std::ranges::any_of(variable.shape(), clashes)) pair_name_ = name_ + "_ends";
  }
}

std::vector<std::string> TimeAxis::variables() const {
  std::vector<std::string> names{name_};
  if (has_bounds_) names.push_back(bounds_name());
  if (has_instant_time_) names.push_back(instant_name());
  return names;
}

std::string TimeAxis::units() const {
  return time_unit_name(unit_) + " since " + timetable_.clock().format(timetable_.epoch());
}

double TimeAxis::time_at(Instant instant) const {
  return static_cast<double>(instant - timetable_.epoch()) / unit_length();
}

std::string TimeAxis::format(double time) const {
  const double longest = static_cast<double>(timetable_.clock().longest_run()) / unit_length();
  if (std::isnan(time) || std::abs(time) > longest) return cat(time, ' ', units());
  return timetable_.clock().format(timetable_.epoch() + std::llround(time * unit_length()));
}

void TimeAxis::continue_file(const Header& header) {
  const auto found = std::ranges::find(header.variables, instant_name(), &Variable::name);
  const bool is_there = found != header.variables.end();
  lacks_early_instants_ = !is_there || find_attribute(found->attributes, fill_attribute) != nullptr;
  has_instant_time_ = has_instant_time_ || is_there;
}

void TimeAxis::define(Context& context, Id collection) {
  const auto set_text = [&](Id variable, std::string name, std::string_view text) {
    context.set_attribute(variable, Attribute::of_text(std::move(name), text));
  };
  const auto define_time = [&](const std::string& name) {
    const Id variable = context.define_variable(collection, name, Type::f64, name_, no_layout);
    set_text(variable, "standard_name", "time");
    set_text(variable, "units", units());
    set_text(variable, "calendar", calendar());
    return variable;
  };
  context.define_dimension(collection, {name_, unlimited});
  time_ = define_time(name_);
  set_text(time_, "axis", "T");
  if (!has_bounds_) return;

  context.define_dimension(collection, {pair_name_, 2});
  bounds_ =
      context.define_variable(collection, bounds_name(), Type::f64, name_ + ' ' + pair_name_, no_layout);
  set_text(time_, day_parts_.is_cycle() ? "climatology" : "bounds", bounds_name());
  if (!has_instant_time_) return;
  instant_time_ = define_time(instant_name());
  if (lacks_early_instants_)
    context.set_attribute(instant_time_, {std::string(fill_attribute), Type::f64, default_fill(Type::f64)});
}

/// The bounds run from the part's start on the window's first day to its end on the last. The time lies in
/// that part of the first, the middle or the last day.
Context::Times TimeAxis::cycle_times_of(const Window& window) const {
  const auto start_on = [&](std::int64_t day) { return day_parts_.start_of(day, window.part); };
  const Micros length = day_parts_.length();
  const std::int64_t first = day_parts_.day_after(window.start);
  const std::int64_t last = day_parts_.day_after(window.end - 1);
  const std::array stamps{start_on(first), start_on(std::midpoint(first, last)) + length / 2,
                          start_on(last) + length};
  Instant start =
      std::max(window.start, start_on(start_on(first) + length > window.start ? first : first + 1));
  Instant end = std::min(window.end, start_on(start_on(last) < window.end ? last : last - 1) + length);
  if (end <= start) {  // The run has not seen this part of any day.
    start = start_on(first);
    end = start + length;
  }
  return {{time_, {time_at(stamps.at(static_cast<std::size_t>(stamping_)))}},
          {bounds_, {time_at(start), time_at(end)}}};
}

Context::Times TimeAxis::times_of(const Window& window) const {
  if (day_parts_.is_cycle() && has_bounds_) return cycle_times_of(window);
  if (!has_bounds_) return {{time_, {time_at(window.step)}}};
  const double start = time_at(window.start);
  const double end = time_at(window.end);
  const double middle =
      static_cast<double>(window.start + window.end - 2 * timetable_.epoch()) / (2 * unit_length());
  Context::Times times{
      {time_, {stamping_ == Stamping::middle ? middle : (stamping_ == Stamping::start ? start : end)}},
      {bounds_, {start, end}}};
  if (has_instant_time_) times[instant_time_] = {time_at(window.step)};
  return times;
}

}  // namespace sluice::internal::client
