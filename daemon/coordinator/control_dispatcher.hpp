#pragma once

#include "daemon/coordinator/group_registry.hpp"
#include "daemon/coordinator/key_value_store.hpp"
#include "daemon/coordinator/stream_coverage.hpp"

namespace sluice::internal::daemon {

/// Handles everything that contexts ask of the coordinator about each other. It passes each request to the
/// group registry, to the key-value store, or to the audience of an event.
class ControlDispatcher {
 public:
  ControlDispatcher(const Policy& policy, const Clock& clock, Actions& actions)
      : clock_(clock),
        notifier_(actions),
        groups_(policy.groups, clock, notifier_, actions),
        keys_(notifier_),
        coverage_(policy.streams) {}

  /// Handles a message from a context's home lead. `name` is the name of that context.
  void receive(const CoordinatorRequest& message, const std::string& name);
  /// Removes a context that has ended.
  void depart(ContextId context);
  void stop() { groups_.stop(); }
  /// Handles the deadlines that have passed.
  void advance();
  /// Takes the groups and streams of a reloaded configuration, or throws and changes nothing.
  void reload(const Policy& policy) {
    groups_.reload(policy.groups);
    coverage_.reload(policy.streams);
  }
  [[nodiscard]] const GroupRegistry& groups() const { return groups_; }
  [[nodiscard]] const StreamCoverage& coverage() const { return coverage_; }
  [[nodiscard]] CoordinatorStatus status() const { return {groups_.status(), keys_.status()}; }

 private:
  void dispatch(const CoordinatorRequest& message);
  void dispatch_released();
  void run(const CoordinatorRequest& message, const ControlRequest& request);
  void raise(ContextId context, const ControlRequest& request);

  const Clock& clock_;
  Notifier notifier_;
  GroupRegistry groups_;
  KeyValueStore keys_;
  StreamCoverage coverage_;
};

}  // namespace sluice::internal::daemon
