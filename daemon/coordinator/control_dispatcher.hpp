#pragma once

#include "daemon/coordinator/group_registry.hpp"
#include "daemon/coordinator/key_value_store.hpp"
#include "daemon/coordinator/stream_coverage.hpp"

namespace sluice::internal::daemon {

/// The desk's part in all that goes on between contexts. It takes each petition to the registry of groups,
/// to the directory, or to an event's audience.
class ControlDispatcher {
 public:
  ControlDispatcher(const Policy& policy, const Clock& clock, Actions& actions)
      : clock_(clock),
        notifier_(actions),
        groups_(policy.groups, clock, notifier_, actions),
        keys_(notifier_),
        coverage_(policy.streams) {}

  /// `name` is the petitioner's.
  void receive(const CoordinatorRequest& message, const std::string& name);
  void depart(ContextId context);
  void stop() { groups_.stop(); }
  void advance();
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
