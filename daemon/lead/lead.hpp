#pragma once

#include "daemon/lead/group_job_queue.hpp"
#include "daemon/lead/lead_session.hpp"

namespace sluice::internal::daemon {

/// Makes the decisions for one service, on its first front. It admits contexts, passes each message to the
/// context or the group that it is about, and runs the scheduler.
class Lead {
 public:
  Lead(const Topology& topology, const Service& service, const Policy& policy, Clock clock, Actions& actions);

  /// Admits a context, and tells the fronts to accept it. Throws if the context is refused.
  FlowLimits admit(const AdmitRequest& request);
  void receive(ToLead message);
  /// Lets failed contexts close their files. It is called in attached mode, once all ranks have come to
  /// disconnect.
  void end_failed_contexts();
  /// Turns new requests into work, and starts as many jobs as the crews have room for.
  void advance();
  [[nodiscard]] ServiceStatus status() const;
  /// Refuses contexts with lower numbers from now on. They were told of the service as it was before a
  /// change.
  void admit_from(ContextId first_context) { first_context_ = first_context; }
  /// Describes the contexts and groups that have work here.
  [[nodiscard]] std::vector<std::string> users() const;

 private:
  void handle(JobDone done);
  void handle(const StopRequest& request);
  void handle(const GroupPlacement& placement);

  template <class Message>
  bool pass_to_session(ContextId context, Message&& message);

  Service service_;  ///< It is a copy, since the topology changes with the other services.
  ContextId first_context_ = 1;
  ServiceState shared_;
  std::map<ContextId, LeadSession> sessions_;
  GroupJobQueue group_jobs_;
  Scheduler scheduler_;
  std::optional<std::string> stop_reason_;
  bool has_closed_ = false;
};

}  // namespace sluice::internal::daemon
