#include "client/streams/output/time_axis.hpp"

#include <algorithm>
#include <cmath>

namespace sluice::internal::client {

TimeAxis::TimeAxis(std::string name, const StreamRule& rule, const Timetable& timetable, const FilePlan& file)
    : name_(std::move(name)),
      timetable_(timetable),
      stamping_(rule.timing.stamping),
      has_bounds_(file.has_reductions()) {
  for (const VariablePlan& variable : file.variables) {
    const std::string& taken = variable.name();
    if (taken == name_ || taken == bounds_name() || taken == instant_name()) {
      throw Error(Code::invalid, variable.rule.place, ": variable ", quote(taken),
                  " would collide with the stream's own time; give it another name with 'as'");
    }
    has_instant_time_ = has_instant_time_ || (has_bounds_ && variable.operation == Operation::instant);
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
  return "seconds since " + timetable_.clock().format(timetable_.epoch());
}

double TimeAxis::seconds_at(Instant instant) const {
  return static_cast<double>(instant - timetable_.epoch()) / one_second;
}

std::string TimeAxis::format(double seconds) const {
  const double longest = static_cast<double>(timetable_.clock().longest_run()) / one_second;
  if (std::isnan(seconds) || std::abs(seconds) > longest) return cat(seconds, ' ', units());
  return timetable_.clock().format(timetable_.epoch() + std::llround(seconds * one_second));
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
  set_text(time_, "bounds", bounds_name());
  if (!has_instant_time_) return;
  instant_time_ = define_time(instant_name());
  if (lacks_early_instants_)
    context.set_attribute(instant_time_, {std::string(fill_attribute), Type::f64, default_fill(Type::f64)});
}

Context::Times TimeAxis::times_of(const Window& window) const {
  if (!has_bounds_) return {{time_, {seconds_at(window.step)}}};
  const double start = seconds_at(window.start);
  const double end = seconds_at(window.end);
  const double middle =
      static_cast<double>(window.start + window.end - 2 * timetable_.epoch()) / (2 * one_second);
  Context::Times times{
      {time_, {stamping_ == Stamping::middle ? middle : (stamping_ == Stamping::start ? start : end)}},
      {bounds_, {start, end}}};
  if (has_instant_time_) times[instant_time_] = {seconds_at(window.step)};
  return times;
}

}  // namespace sluice::internal::client
