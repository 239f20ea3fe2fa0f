#include "client/context/events.hpp"

#include <algorithm>

#include "protocol/limits.hpp"

namespace sluice::client {

void Events::add(Id id, std::optional<EventKind> kind, Handler handler) {
  handlers_[id] = {kind, std::move(handler)};
  for (Event& invitation : std::exchange(invitations_, {})) take(std::move(invitation));
}

void Events::take(Event event) {
  if (std::ranges::any_of(handlers_, [&](const auto& entry) { return entry.second.wants(event); }))
    return due_.push_back(std::move(event));
  if (event.kind == EventKind::raised) ++heard_;
  if (event.kind == EventKind::formed || event.kind == EventKind::dissolved)
    std::erase_if(invitations_, [&](const Event& each) { return each.name == event.name; });
  if (event.kind != EventKind::invited) return;
  if (std::ssize(invitations_) == limits::groups) invitations_.pop_front();
  invitations_.push_back(std::move(event));
}

bool Events::dispatch() {
  if (due_.empty() || std::exchange(is_dispatching_, true)) return false;
  for (; !due_.empty(); due_.pop_front()) {
    const Event& event = due_.front();
    if (event.kind == EventKind::raised) ++heard_;
    // A handler may add and remove handlers, itself among them.
    for (const auto& [id, entry] : std::map(handlers_)) {
      if (entry.wants(event) && handlers_.contains(id)) entry.handler(event);
    }
  }
  is_dispatching_ = false;
  return true;
}

}  // namespace sluice::client
