#include "client/context/events.hpp"

#include <algorithm>

#include "protocol/base/limits.hpp"

namespace sluice::internal::client {

bool Events::is_wanted(const Event& event) const {
  return std::ranges::any_of(handlers_, [&](const auto& entry) { return entry.second.wants(event); });
}

void Events::add(Id id, std::optional<EventKind> kind, Handler handler) {
  handlers_[id] = {kind, std::move(handler)};
  for (Event& event : std::exchange(kept_, {})) (is_wanted(event) ? due_ : kept_).push_back(std::move(event));
}

void Events::take(Event event) {
  if (event.kind == EventKind::dissolved)
    std::erase_if(
        kept_, [&](const Event& each) { return each.kind == EventKind::invited && each.name == event.name; });
  (is_wanted(event) ? due_ : kept_).push_back(std::move(event));
  if (!is_connecting_) drop_unwanted();
}

void Events::drop_unwanted() {
  received_ += std::ranges::count(kept_, EventKind::raised, &Event::kind);
  std::erase_if(kept_, [](const Event& each) { return each.kind != EventKind::invited; });
  if (std::ssize(kept_) > limits::groups) kept_.pop_front();
}

bool Events::dispatch() {
  if (due_.empty() || std::exchange(is_dispatching_, true)) return false;
  for (; !due_.empty(); due_.pop_front()) {
    const Event& event = due_.front();
    if (event.kind == EventKind::raised) ++received_;
    // A handler may add and remove handlers, itself among them.
    for (const auto& [id, entry] : std::map(handlers_)) {
      if (entry.wants(event) && handlers_.contains(id)) entry.handler(event);
    }
  }
  is_dispatching_ = false;
  return true;
}

}  // namespace sluice::internal::client
