#pragma once

#include "daemon/coordinator/notifier.hpp"

namespace sluice::internal::daemon {

/// Small named values that contexts publish for each other. The errands throw their refusal.
class KeyValueStore {
 public:
  explicit KeyValueStore(Notifier& notifier) : notifier_(notifier) {}

  void publish(ContextId context, const ControlRequest& request);
  void withdraw(ContextId context, const ControlRequest& request);
  void look_up(ContextId context, const ControlRequest& request, Time time);
  /// Its keys and its look-ups go.
  void forget(ContextId context);
  /// Fails the look-ups whose time is up.
  void advance(Time time);
  [[nodiscard]] std::vector<KeyStatus> status() const;

 private:
  struct Entry {
    ContextId owner = 0;
    Bytes value;
  };
  struct Waiter {
    std::string key;
    std::int64_t request_number = 0;
    Duration wait_for{};
    Time deadline;
  };

  void require_owner(ContextId context, const std::string& key) const;
  void erase(const std::string& key);

  Notifier& notifier_;
  std::map<std::string, Entry> entries_;
  std::map<ContextId, std::int64_t> used_bytes_;
  std::map<ContextId, Waiter> waiters_;  ///< A look-up blocks, so a context has one at most.
};

}  // namespace sluice::internal::daemon
