#pragma once

#include "daemon/coordinator/notifier.hpp"

namespace sluice::internal::daemon {

/// Holds the small named values that contexts publish for each other. The functions that handle a
/// ControlRequest throw if they refuse it.
class KeyValueStore {
 public:
  explicit KeyValueStore(Notifier& notifier) : notifier_(notifier) {}

  void publish(ContextId context, const ControlRequest& request);
  void withdraw(ContextId context, const ControlRequest& request);
  /// Answers with the key's value. If the key is absent, the request may wait for it to be published.
  void look_up(ContextId context, const ControlRequest& request, Time time);
  /// Removes a context's keys and its waiting look-up.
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
  std::map<ContextId, Waiter> waiters_;  ///< A look-up blocks, so a context has at most one.
};

}  // namespace sluice::internal::daemon
