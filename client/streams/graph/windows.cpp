#include "client/streams/graph/windows.hpp"

#include <algorithm>
#include <limits>

#include "protocol/base/error.hpp"
#include "protocol/base/limits.hpp"

namespace sluice::internal::client {
namespace {

/// A window that is counted in steps has this edge until its last step begins.
constexpr Instant unknown_edge = std::numeric_limits<Instant>::max();

}  // namespace

Windows::Windows(const StreamRule& rule, ModelClock clock, bool has_reductions)
    : stream_(rule.name),
      every_(rule.timing.every),
      timetable_(rule, clock),
      day_parts_(rule.timing),
      has_reductions_(has_reductions),
      step_{clock.start, clock.start} {
  const Instant begin = timetable_.begin();
  // An instant needs no window before it, so an edge at the very start counts.
  position_ = {begin, edge_after(has_reductions_ ? begin : begin - 1)};
  if (every_.is_steps() && !has_reductions_ && begin == clock.start) position_.edge = begin;
}

std::string Windows::key() const {
  const auto& edges = timetable_.windows();
  return cat(format_period(every_), ' ', edges ? edges->at(0) : 0, ' ', edges ? edges->at(1) : 0, ' ',
             timetable_.end(), ' ', has_reductions_, ' ', position_.opened, ' ', position_.edge, ' ',
             position_.steps, ' ', day_parts_.is_cycle() ? day_parts_.length() : 0);
}

Instant Windows::edge_after(Instant instant) const {
  return timetable_.windows() ? timetable_.windows()->first_after(instant) : unknown_edge;
}

void Windows::start_at(Instant time) {
  step_ = {time, time};
  if (time > timetable_.begin()) position_ = {time, edge_after(time)};
}

bool Windows::is_possible(Position position, Instant time) const {
  const bool has_moved_on = position.opened >= timetable_.begin() && position.opened <= time &&
                            position.edge == edge_after(position.opened) && position.steps >= 0 &&
                            position.steps < every_.count;
  return (position == position_ || has_moved_on) && position.edge >= time;
}

void Windows::move_to(Position position, Instant time) {
  position_ = position;
  step_ = {time, time};
}

std::int64_t Windows::edges_within(Step step) const {
  const auto& edges = timetable_.windows();
  if (!edges || !has_reductions_ || has_ended()) return 0;
  return edges->index_from(std::min(step.to, timetable_.end())) -
         edges->index_from(std::max(step.from, position_.opened) + 1);
}

void Windows::check(Step step) const {
  if (const std::int64_t count = edges_within(step); count > limits::step_windows) {
    throw Error(Code::limit, "this step would end ", count, " windows of stream ", quote(stream_),
                ", and the limit is ", limits::step_windows);
  }
}

void Windows::begin_step(Step step) {
  step_ = step;
  if (!every_.is_steps() || has_ended() || step.to <= position_.opened || step.length() == 0) return;
  if (++position_.steps == every_.count) position_.edge = step.to;
}

bool Windows::has_ended() const {
  const Instant end = timetable_.end();
  const bool is_past_last_instant = !has_reductions_ && position_.edge != unknown_edge;
  return position_.edge > end && (position_.opened >= end || is_past_last_instant);
}

Instant Windows::next_end() const {
  return position_.edge == unknown_edge ? position_.opened + 1 : open_end();
}

bool Windows::samples_step() const { return position_.edge <= std::min(step_.to, timetable_.end()); }

bool Windows::covers_step() const {
  return std::min(step_.to, timetable_.end()) > std::max(step_.from, position_.opened);
}

Overlap Windows::overlap(std::int64_t part) const {
  const Instant from = std::max(step_.from, position_.opened);
  const Instant to = std::min(step_.to, open_end());
  const Micros length = to > from ? day_parts_.overlap(from, to, part) : 0;
  if (length == 0) return {};
  return {length, static_cast<double>(length) / static_cast<double>(step_.length())};
}

std::optional<Window> Windows::ended() const {
  if (has_ended()) return std::nullopt;
  if (has_reductions_) {
    const Instant end = open_end();
    if (end > step_.to) return std::nullopt;
    return Window{position_.opened, end, step_.to, end, position_.edge == end};
  }
  if (!samples_step()) return std::nullopt;
  const auto& edges = timetable_.windows();
  const Instant reached = std::min(step_.to, timetable_.end());
  const Instant edge = edges ? edges->at(edges->index_from(reached + 1) - 1) : step_.to;
  return Window{edge, edge, step_.to, edge};
}

void Windows::open_next() {
  const Instant start = has_reductions_ ? open_end() : step_.to;
  position_ = {start, edge_after(start)};
}

std::optional<Window> Windows::cut_short() const {
  if (!has_reductions_ || has_ended() || step_.to <= position_.opened) return std::nullopt;
  const Instant edge = position_.edge == unknown_edge ? step_.to : open_end();
  return Window{position_.opened, step_.to, step_.to, edge, false};
}

}  // namespace sluice::internal::client
