#pragma once

#include <deque>
#include <map>
#include <utility>

#include "protocol/wire/control_requests.hpp"

namespace sluice::internal::client {
/// One rank's handlers, and the events that they have yet to hear of.
class Events {
 public:
  using Handler = std::function<void(const Event&)>;

  /// Without a kind, it hears of all.
  void add(Id id, std::optional<EventKind> kind, Handler handler);
  [[nodiscard]] bool contains(Id id) const { return handlers_.contains(id); }
  void remove(Id id) { handlers_.erase(id); }
  [[nodiscard]] bool has_handlers() const { return !handlers_.empty(); }

  /// An event that no handler wants is dropped. But an invitation waits for one, and so does whatever comes
  /// before the model has had its first chance to add any.
  void take(Event event);
  void mark_connected() { is_connecting_ = false; }
  /// Runs the handlers, unless one is running. Tells whether any ran.
  bool dispatch();
  [[nodiscard]] bool is_dispatching() const { return is_dispatching_; }
  /// How many raised events have been handled or dropped since the last call.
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
  std::deque<Event> due_;
  std::deque<Event> kept_;
  bool is_connecting_ = true;
  std::int64_t received_ = 0;
  bool is_dispatching_ = false;
};

}  // namespace sluice::internal::client
