#include "client/bindings/xios/steps/time_filter.hpp"

#include "client/streams/steps/time_reduction.hpp"
#include "protocol/reduction/weighted_sum.hpp"

namespace sluice::internal::xios {
namespace {

std::unique_ptr<Accumulator> accumulator_for(const std::string& operation, bool skips_missing,
                                             std::int64_t cells) {
  if (operation == "average" && !skips_missing) return std::make_unique<WeightedSum<true, false>>(cells);
  if (operation == "accumulate" && !skips_missing) return std::make_unique<WeightedSum<false, false>>(cells);
  return definition_of(parse_operation(operation)).make_accumulator(cells);
}

/// The same elements, once they lie one after another.
client::Sampler packed(const client::Sampler& cells) {
  std::vector<Stretch> stretches;
  std::int64_t position = 0;
  for (const Stretch& each : cells.stretches()) {
    client::append_stretch(stretches, {each.offset < 0 ? no_index : position, 1, each.count});
    position += each.count;
  }
  return client::Sampler(std::move(stretches));
}

}  // namespace

TimeFilter::TimeFilter(const Node& input, const StepClock& clock, const Element& field, const TimeSpan& every)
    : Node(local_array(input.array().count)),
      clock_(clock),
      operation_(field.required<std::string>("operation")),
      every_(every),
      instant_(array().count) {
  const ModelCalendar& calendar = clock.calendar;
  const TimeSpan step = TimeSpan::steps(1);
  if (is_once()) {
    next_sampling_ = calendar.after_start(field.span("freq_offset").value_or(TimeSpan{}));
    threshold_ = std::numeric_limits<Instant>::max();
    return;
  }
  interval_ = calendar.without_steps(field.span("freq_op").value_or(operation_ == "instant" ? every : step));
  offset_ = field.span("freq_offset").value_or(interval_ - step);
  // Months differ in length, so a whole year of windows is tried.
  for (int windows = 1; windows <= 12; ++windows) {
    const Instant end = calendar.after_start(every * windows);
    const Instant sampled = calendar.after_start(interval_ * windows);
    if (end <= calendar.start() || !calendar.is_time_of_step(end)) {
      throw field.error("its windows of ", format_span(every), " are not a whole number of time steps of ",
                        format_span(calendar.timestep()));
    }
    if (sampled <= calendar.start() || (windows == 12 && sampled > end))
      throw field.error("its freq_op of ", format_span(interval_),
                        " must be above 0, and at most its windows' ", format_span(every));
  }
  next_sampling_ = calendar.after_start(offset_ + step);
  next_threshold_ = threshold(1);
  open_next_window();
  if (operation_ != "instant")
    accumulator_ = accumulator_for(operation_, field.flag("detect_missing_value"), array().count);
}

Instant TimeFilter::threshold(std::int64_t window) const {
  return clock_.calendar.after_start(every_ * static_cast<double>(window) - interval_ + offset_);
}

void TimeFilter::open_next_window() {
  threshold_ = std::exchange(next_threshold_, threshold(++window_ + 1));
  has_values_ = false;
}

bool TimeFilter::wants(std::size_t /*input*/) const {
  return clock_.now >= next_sampling_ || clock_.now > threshold_;
}

void TimeFilter::add(const Sample& sample) {
  has_values_ = true;
  if (!accumulator_) return instant_.keep(sample);
  if (std::exchange(input_cells_, sample.cells) != sample.cells) result_cells_ = packed(*sample.cells);
  client::accumulate(*accumulator_, sample, {1, 1});
}

void TimeFilter::finish_window() {
  if (has_values_ && accumulator_) {
    send({std::as_bytes(accumulator_->finish()).data(), Type::f64, &result_cells_,
          &client::MissingCells::computed()});
    accumulator_->reset();
  } else if (has_values_) {
    send(instant_.sample().value());
  }
  open_next_window();
}

void TimeFilter::end_windows_to(std::int64_t window) {
  while (!is_once() && window_ <= window) finish_window();
}

void TimeFilter::take(std::size_t /*input*/, const Sample& sample) {
  if (sample.failure != nullptr) throw Error(*sample.failure);
  has_had_values_ = true;
  if (is_once()) {
    next_sampling_ = std::numeric_limits<Instant>::max();
    return send(sample);
  }
  const Instant now = clock_.now;
  const auto is_before_first_step = [&] {
    return clock_.first == now && clock_.step > 1 &&
           now > clock_.calendar.after_start(every_ * static_cast<double>(window_)) &&
           now > clock_.calendar.add(threshold_, TimeSpan::steps(1));
  };
  while (now > next_threshold_ || is_before_first_step()) finish_window();
  const bool is_sampled = now >= next_sampling_;
  while (now >= next_sampling_)
    next_sampling_ = clock_.calendar.after_start(offset_ + TimeSpan::steps(1) +
                                                 interval_ * static_cast<double>(++sampling_times_));
  if (is_sampled && !accumulator_ && now > threshold_) {
    send(sample);
    return open_next_window();
  }
  if (is_sampled) add(sample);
  if (now > threshold_) finish_window();
}

}  // namespace sluice::internal::xios
