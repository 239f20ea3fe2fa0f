#pragma once

#include <deque>
#include <map>
#include <utility>

#include "protocol/wire/control_requests.hpp"

namespace sluice::internal::client {
/// One rank's event handlers, and the events that have not been passed to them yet.
class Events {
 public:
  using Handler = std::function<void(const Event&)>;

  /// Registers a handler. Without a kind, it gets all events.
  void add(Id id, std::optional<EventKind> kind, Handler handler);
  [[nodiscard]] bool contains(Id id) const { return handlers_.contains(id); }
  void remove(Id id) { handlers_.erase(id); }
  [[nodiscard]] bool has_handlers() const { return !handlers_.empty(); }

  /// Queues an event for the handlers. An event that no handler wants is dropped, with two exceptions that
  /// wait for a handler: invitations, and events that arrive before the model has had a chance to add one.
  void take(Event event);
  void mark_connected() { is_connecting_ = false; }
  /// Runs the handlers for the queued events, unless a handler is running. Returns whether there were events
  /// to handle.
  bool dispatch();
  [[nodiscard]] bool is_dispatching() const { return is_dispatching_; }
  /// Returns how many raised events have been handled or dropped since the last call.
  std::int64_t take_received() { return std::exchange(received_, 0); }

 private:
  struct Entry {
    std::optional<EventKind> kind;
    Handler handler;

    [[nodiscard]] bool wants(const Event& event) const { return kind.value_or(event.kind) == event.kind; }
  };

  [[nodiscard]] bool is_wanted(const Event& event) const;
  void drop_unwanted();

  std::map<Id, Entry> handlers_;
  std::deque<Event> due_;   ///< The events that a handler wants.
  std::deque<Event> kept_;  ///< The events that are waiting for a handler to be added.
  bool is_connecting_ = true;
  std::int64_t received_ = 0;
  bool is_dispatching_ = false;
};

}  // namespace sluice::internal::client
