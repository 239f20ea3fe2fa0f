#pragma once

#include "daemon/coordinator/control_dispatcher.hpp"
#include "daemon/coordinator/service_changer.hpp"
#include "daemon/coordinator/status_collector.hpp"

namespace sluice::internal::daemon {

/// Does the work that concerns the whole daemon. It gives each context its number and its service, takes an
/// operator's commands, keeps the groups and the published keys, collects the status, and ends the daemon
/// when all services have closed.
class Coordinator {
 public:
  struct ServiceAssignment {
    ContextId context = 0;
    Service service{};
  };

  Coordinator(Topology topology, const Policy& policy, Clock clock, Actions& actions)
      : topology_(std::move(topology)),
        clock_(std::move(clock)),
        actions_(actions),
        dispatcher_(policy, clock_, actions),
        status_collector_(topology_, policy, clock_, actions, [this] { return dispatcher_.status(); }),
        changer_(topology_, policy.new_service,
                 {[this](int lead) { return users_of(lead); }, [this] { return last_context_ + 1; }}, clock_,
                 actions) {}
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator() = default;

  /// Gives a new context its number and its service. Throws if the context is refused. Returns nothing if its
  /// service is being changed, and it must be asked again.
  std::optional<ServiceAssignment> assign_service(const ConnectRequest& request);
  /// Sends a command to the context's lead. The caller is answered once it has taken effect. Throws if the
  /// command does not name exactly one context.
  void execute(Caller caller, const OperatorCommand& command);
  /// Starts to change the services. The caller is answered at the end. Throws if the command is refused.
  void execute(Caller caller, const ServiceCommand& command);
  /// Gives up a change for which this caller is waiting.
  void forget(Caller caller) { changer_.cancel({Code::aborted, "its caller has gone"}, caller); }
  /// Applies a reloaded configuration, or throws and changes nothing.
  void reload(const Policy& policy, const RankSettings& rank_settings);
  void receive(ToCoordinator message);
  /// Handles the deadlines that have passed, and answers status requests.
  void advance();
  [[nodiscard]] const StreamCoverage& coverage() const { return dispatcher_.coverage(); }
  [[nodiscard]] bool avoids_mpi() const { return avoids_mpi_; }
  StatusCollector& status_collector() { return status_collector_; }

 private:
  struct ContextEntry {
    int lead = 0;
    std::int64_t ranks = 0;
    std::string name{};
    /// It is set while the context has a service but has not been admitted. The entry expires at this time.
    std::optional<Time> expected_until{};
  };

  [[nodiscard]] const Service* least_loaded() const;
  void forget_expired_contexts();
  std::vector<std::string> users_of(int lead);
  [[nodiscard]] ContextId find(const std::string& name_or_number) const;
  void stop(const StopRequest& request);

  Topology topology_;  ///< It changes before that of any rank does.
  Clock clock_;
  Actions& actions_;
  ControlDispatcher dispatcher_;
  StatusCollector status_collector_;
  ServiceChanger changer_;
  std::map<ContextId, ContextEntry> contexts_;
  ContextId last_context_ = 0;
  std::optional<std::string> stop_reason_;
  std::size_t closed_services_ = 0;
  bool avoids_mpi_ = false;  ///< See ConnectReply.
};

}  // namespace sluice::internal::daemon
