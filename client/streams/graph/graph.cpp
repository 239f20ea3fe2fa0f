#include "client/streams/graph/graph.hpp"

namespace sluice::internal::client {

const Windows& Graph::share(const Windows& windows) {
  const Windows*& known = windows_by_key_[windows.key()];
  if (known == nullptr) known = &schedules_.emplace_back(Schedule{windows}).windows;
  return *known;
}

void Graph::keep(std::unique_ptr<Consumer> consumer, const Windows* windows) {
  for (Schedule& schedule : schedules_) {
    if (&schedule.windows == windows) schedule.consumers.push_back(consumer.get());
  }
  consumers_.push_back(std::move(consumer));
}

void Graph::check(Step step) const {
  for (const Schedule& schedule : schedules_) schedule.windows.check(step);
}

void Graph::begin_step(Step step) {
  for (auto& [windows, consumers] : schedules_) {
    windows.begin_step(step);
    for (Consumer* consumer : consumers) consumer->begin_step();
  }
}

void Graph::end_step() {
  for (auto& [windows, consumers] : schedules_) {
    while (const auto window = windows.ended()) {
      for (Consumer* consumer : consumers) consumer->end_window(*window);
      windows.open_next();
    }
    for (Consumer* consumer : consumers) consumer->end_step();
  }
}

void Graph::cut_windows_short() {
  for (const auto& [windows, consumers] : schedules_) {
    const auto window = windows.cut_short();
    if (!window) continue;
    for (Consumer* consumer : consumers) consumer->end_window(*window);
  }
}

void Graph::start_at(Instant time) {
  for (Schedule& schedule : schedules_) schedule.windows.start_at(time);
}

}  // namespace sluice::internal::client
