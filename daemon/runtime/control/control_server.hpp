#pragma once

#include <array>
#include <deque>
#include <set>

#include "daemon/runtime/control/endpoint.hpp"
#include "daemon/runtime/engine/engine.hpp"
#include "protocol/platform/mpi/mailbox.hpp"

namespace sluice::internal::daemon {

/// A front's control traffic, at its endpoint and, under MPMD, in the lobby. Every front takes in its clients
/// here and watches their lifelines. A lead also hears those who enter, and the desk all the rest.
class ControlServer {
 public:
  /// A client rank with all that its channel needs.
  struct Arrival {
    Attach attach;
    std::optional<os::Socket> messages{};  ///< For tcp.
    std::optional<os::Socket> payload{};
  };

  /// `engine` outlives the door, and so does `launch_comm`, if there is one.
  ControlServer(Engine& engine, bool is_lead, const mpi::Communicator* launch_comm);
  void listen(const std::string& where, const std::string& token) { endpoint_.emplace(where, token); }
  [[nodiscard]] Address address() const { return endpoint_ ? endpoint_->address() : Address{}; }
  /// At the desk: what those who knock are told, and each service's part of it.
  void set_connect_reply(ConnectReply connect_reply, std::vector<ServiceEndpoints> all_endpoints);

  /// Tells whether anything happened. It admits one context at most, and the engine must step before the next
  /// poll: two contexts in MPI_Comm_connect at once could be accepted in each other's place.
  bool poll();
  /// For the deputy: answers queries from what is known, also those that the census has begun on, and keeps
  /// the rest for the next poll.
  void answer_queries();
  void answer(Caller caller, const EndpointReply& answer);
  /// Answers those who asked the daemon to stop.
  void confirm_stop();

  std::vector<Arrival> take_arrivals(ContextId context);
  [[nodiscard]] bool is_alive(ContextId context, int rank) const;

 private:
  using ClientKey = std::pair<ContextId, int>;  ///< A client rank.
  struct PendingArrival {
    std::optional<Attach> attach;
    std::array<std::optional<Caller>, 2> tcp_streams;  ///< For messages, and for payload.
  };

  void handle(Caller caller, const EndpointRequest& request);
  void handle_at_coordinator(Caller caller, const EndpointRequest& request);
  void handle_hang_up(Caller caller);
  void admit(Caller caller, const AdmitRequest& request);

  Engine& engine_;
  bool is_lead_;
  std::optional<Endpoint> endpoint_;         ///< Its callers are positive.
  std::optional<mpi::Mailbox> launch_comm_;  ///< Rank r calls as -r.
  std::vector<Endpoint::Event> deferred_;
  ConnectReply connect_reply_;
  std::vector<ServiceEndpoints> all_endpoints_;
  std::deque<std::pair<Caller, AdmitRequest>> pending_admissions_;
  std::map<ClientKey, PendingArrival> arriving_;
  std::map<Caller, ClientKey> clients_;  ///< Of lifelines, and of taps until they are handed over.
  std::map<ClientKey, Caller> liveness_sockets_;
  std::map<Caller, ContextId> admitted_;
  std::multiset<Caller> status_clients_;  ///< Whose queries are unanswered.
  std::vector<Caller> stop_callers_;
};

}  // namespace sluice::internal::daemon
