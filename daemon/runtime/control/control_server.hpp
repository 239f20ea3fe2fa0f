#pragma once

#include <array>
#include <deque>
#include <set>

#include "daemon/runtime/control/endpoint.hpp"
#include "daemon/runtime/engine/engine.hpp"
#include "protocol/platform/mpi/mailbox.hpp"

namespace sluice::internal::daemon {

/// Handles a daemon rank's control requests. They come to its Endpoint or, in an MPMD launch, over the
/// launch's communicator. Every front attaches its clients here, and watches their liveness sockets. A lead
/// also handles AdmitRequest, and the coordinator handles all other requests.
class ControlServer {
 public:
  /// A client rank that has sent everything that its channel needs.
  struct Arrival {
    Attach attach;
    std::optional<os::Socket> messages{};  ///< The two sockets are set only for the transport tcp.
    std::optional<os::Socket> payload{};
  };

  /// `engine` must outlive the server, and so must `launch_comm` if it is not null. `reload` carries out that
  /// command.
  ControlServer(Engine& engine, const mpi::Communicator* launch_comm, std::function<void()> reload);
  void listen(const std::string& where, const std::string& token) { endpoint_.emplace(where, token); }
  [[nodiscard]] Address address() const { return endpoint_ ? endpoint_->address() : Address{}; }
  /// These two set the parts of the reply to a ConnectRequest. Each rank has the endpoints that a service of
  /// that rank alone would have. Only the coordinator calls them.
  void set_connect_reply(ConnectReply connect_reply) { connect_reply_ = std::move(connect_reply); }
  void set_endpoints(std::vector<ServiceEndpoints> by_rank) { all_endpoints_ = std::move(by_rank); }

  /// Handles the requests that have come, and returns whether anything happened. It admits at most one
  /// context, and the engine must step before the next poll. Otherwise two contexts could be in
  /// MPI_Comm_connect at once, and each could be accepted as the other.
  bool poll();
  /// Answers status queries from what is known, including those that the StatusCollector is working on. It
  /// keeps all other requests for the next poll. The StatusThread calls this.
  void answer_queries();
  void answer(Caller caller, const EndpointReply& answer);
  /// Answers the callers that asked the daemon to stop.
  void confirm_stop();

  /// Returns the context's ranks that have become ready to attach since the last call.
  std::vector<Arrival> take_arrivals(ContextId context);
  [[nodiscard]] bool is_alive(ContextId context, int rank) const;

 private:
  using ClientKey = std::pair<ContextId, int>;  ///< A context, and one of its ranks.
  /// What has come so far from a rank that is attaching.
  struct PendingArrival {
    std::optional<Attach> attach;
    /// The first is for messages, and the second for payload.
    std::array<std::optional<Caller>, 2> tcp_streams;
  };

  void handle(Caller caller, const EndpointRequest& request);
  void handle_at_coordinator(Caller caller, const EndpointRequest& request);
  void connect(Caller caller, const ConnectRequest& request);
  void handle_hang_up(Caller caller);
  void admit(Caller caller, const AdmitRequest& request);

  Engine& engine_;
  std::function<void()> reload_;
  std::optional<Endpoint> endpoint_;         ///< Its callers have positive numbers.
  std::optional<mpi::Mailbox> launch_comm_;  ///< Rank r of the launch is the caller -r.
  std::vector<Endpoint::Event> deferred_;
  ConnectReply connect_reply_;
  std::vector<ServiceEndpoints> all_endpoints_;
  std::vector<std::pair<Caller, ConnectRequest>> held_requests_;  ///< Their services are being changed.
  std::deque<std::pair<Caller, AdmitRequest>> pending_admissions_;
  std::map<ClientKey, PendingArrival> arriving_;
  /// The rank behind each liveness socket, and behind each TCP stream until it is handed over.
  std::map<Caller, ClientKey> clients_;
  std::map<ClientKey, Caller> liveness_sockets_;
  std::map<Caller, ContextId> admitted_;
  std::multiset<Caller> status_clients_;  ///< The callers whose status queries are unanswered.
  std::vector<Caller> stop_callers_;
};

}  // namespace sluice::internal::daemon
