#include "client/streams/graph/graph.hpp"

namespace sluice::internal::client {

const Windows& Graph::share(const Windows& windows) {
  const Windows*& known = windows_by_key_[windows.key()];
  if (known == nullptr) known = &schedules_.emplace_back(Schedule{windows}).windows;
  return *known;
}

void Graph::keep(std::unique_ptr<Consumer> consumer, const Windows* windows) {
  for (const Schedule& schedule : schedules_) {
    if (&schedule.windows == windows) scheduled_.emplace_back(consumer.get(), &schedule);
  }
  ++revision_;
  consumers_.push_back(std::move(consumer));
}

void Graph::check(Step step) const {
  for (const Schedule& schedule : schedules_) schedule.windows.check(step);
}

void Graph::begin_step(Step step) {
  step_ = step;
  ++revision_;
  for (Schedule& schedule : schedules_) schedule.windows.begin_step(step);
  for (const auto& consumer : consumers_) consumer->begin_step();
}

void Graph::end_windows() {
  for (std::int64_t part = 0, parts = 1; part < parts; ++part) {
    for (const auto& [consumer, schedule] : scheduled_) {
      const std::int64_t own_parts = schedule->windows.day_parts().count();
      if (!schedule->ending || part >= own_parts) continue;
      parts = std::max(parts, own_parts);
      Window window = *schedule->ending;
      window.part = part;
      consumer->end_window(window);
    }
  }
}

void Graph::end_step() {
  for (const auto& consumer : consumers_) consumer->end_puts(step_);
  // The result of one window may count in another, which must then still be open.
  for (;;) {
    std::optional<Instant> earliest;
    for (auto& [windows, ending] : schedules_) {
      ending = windows.ended();
      if (ending) earliest = std::min(earliest.value_or(ending->end), ending->end);
    }
    if (!earliest) break;
    for (auto& [windows, ending] : schedules_) {
      if (ending && ending->end > *earliest) ending.reset();
    }
    end_windows();
    for (auto& [windows, ending] : schedules_) {
      if (ending) windows.open_next();
    }
    ++revision_;
  }
  for (const auto& consumer : consumers_) consumer->end_step();
}

void Graph::cut_windows_short() {
  for (auto& [windows, ending] : schedules_) ending = windows.cut_short();
  end_windows();
}

void Graph::start_at(Instant time) {
  step_ = {time, time};
  ++revision_;
  for (Schedule& schedule : schedules_) schedule.windows.start_at(time);
}

}  // namespace sluice::internal::client
