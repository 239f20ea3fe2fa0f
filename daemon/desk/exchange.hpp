#pragma once

#include "daemon/desk/directory.hpp"
#include "daemon/desk/registry.hpp"
#include "daemon/desk/stream_coverage.hpp"

namespace sluice::daemon {

/// The desk's part in all that goes on between contexts. It takes each petition to the registry of groups,
/// to the directory, or to an event's audience.
class Exchange {
 public:
  Exchange(const Policy& policy, const Clock& clock, Actions& actions)
      : clock_(clock),
        herald_(actions),
        registry_(policy.groups, clock, herald_, actions),
        directory_(herald_),
        coverage_(policy.streams) {}

  /// `name` is the petitioner's.
  void receive(const Petition& petition, const std::string& name);
  void depart(ContextId context);
  void stop() { registry_.stop(); }
  void advance();
  [[nodiscard]] const StreamCoverage& coverage() const { return coverage_; }
  [[nodiscard]] DeskFacts facts() const { return {registry_.facts(), directory_.facts()}; }

 private:
  void take(const Petition& petition);
  void take_released();
  void run(const Petition& petition, const Errand& errand);
  void raise(ContextId context, const Errand& errand);

  const Clock& clock_;
  Herald herald_;
  Registry registry_;
  Directory directory_;
  StreamCoverage coverage_;
};

}  // namespace sluice::daemon
