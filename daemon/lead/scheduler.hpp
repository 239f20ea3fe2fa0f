#pragma once

#include <map>

#include "daemon/lead/service_state.hpp"

namespace sluice::internal::daemon {

/// A queue from which the scheduler takes work for the crews.
class WorkSource {
 public:
  WorkSource() = default;
  WorkSource(const WorkSource&) = delete;
  WorkSource& operator=(const WorkSource&) = delete;
  virtual ~WorkSource() = default;

  /// Removes and returns this context's next work for a crew, or for all_crews, if any may start now.
  virtual std::optional<Work> take(ContextId context, CrewId crew) = 0;
};

/// Decides which work each crew does next, numbers it as a job, and sends it to the fronts and the backs.
/// Every back of a crew thus makes the same collective calls in the same order.
class Scheduler {
 public:
  /// The sources of each context, in the order in which they are asked.
  using SourcesByContext = std::map<ContextId, std::vector<WorkSource*>>;

  /// All three arguments must outlive the scheduler.
  Scheduler(const Topology& topology, const Service& service, ServiceState& shared)
      : topology_(topology), service_(service), shared_(shared) {}

  /// Starts as many jobs as the crews have room for. The contexts are served round-robin, one job at a time.
  void start_jobs(const SourcesByContext& all_sources);

 private:
  void start_jobs(CrewId crew, const SourcesByContext& all_sources);
  void start(Work work);

  const Topology& topology_;
  const Service& service_;
  ServiceState& shared_;
  std::map<CrewId, ContextId> last_served_;
};

}  // namespace sluice::internal::daemon
