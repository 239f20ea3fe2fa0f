#include "daemon/runtime/control/control_server.hpp"

#include <utility>

namespace sluice::internal::daemon {

ControlServer::ControlServer(Engine& engine, bool is_lead, const mpi::Communicator* launch_comm)
    : engine_(engine), is_lead_(is_lead) {
  if (launch_comm != nullptr) launch_comm_.emplace(*launch_comm, mpi::Tag::answer, mpi::Tag::question);
}

void ControlServer::set_connect_reply(ConnectReply connect_reply,
                                      std::vector<ServiceEndpoints> all_endpoints) {
  connect_reply_ = std::move(connect_reply);
  all_endpoints_ = std::move(all_endpoints);
}

void ControlServer::answer(Caller caller, const EndpointReply& answer) {
  // The deputy may have answered before the census.
  if (std::holds_alternative<StatusReply>(answer) && !status_clients_.extract(caller)) return;
  if (caller > 0) return endpoint_.value().answer(caller, answer);
  launch_comm_.value().send(static_cast<int>(-caller), encode_endpoint_reply(answer));
  launch_comm_->flush();
}

void ControlServer::take_at_coordinator(Caller caller, const EndpointRequest& question) {
  if (all_endpoints_.empty())
    throw Error(Code::connect, "this is not the address in the daemon's contact file");
  Coordinator& coordinator = engine_.coordinator();
  if (const auto* connect_request = std::get_if<ConnectRequest>(&question)) {
    const auto [context, service] = coordinator.assign_service(*connect_request);
    connect_reply_.context = context;
    connect_reply_.service_endpoints = all_endpoints_[service];
    answer(caller, connect_reply_);
  } else if (const auto* command = std::get_if<OperatorCommand>(&question)) {
    coordinator.execute(caller, *command);
  } else if (std::holds_alternative<StatusQuery>(question)) {
    status_clients_.insert(caller);
    coordinator.status_collector().ask(caller);
  } else {
    stop_callers_.push_back(caller);
    engine_.send_to_coordinator(StopRequest{"'sluice stop' was run"});
  }
}

void ControlServer::take(Caller caller, const EndpointRequest& question) {
  if (const auto* attach = std::get_if<Attach>(&question)) {
    const Member member{attach->context, attach->rank};
    if (caller > 0 && !members_.emplace(caller, member).second) return;
    if (caller > 0) liveness_sockets_[member] = caller;
    arriving_[member].attach = *attach;
  } else if (const auto* tcp_stream = std::get_if<OpenTcpStream>(&question);
             tcp_stream != nullptr && caller > 0) {
    const Member member{tcp_stream->context, tcp_stream->rank};
    if (members_.emplace(caller, member).second)
      arriving_[member].tcp_streams.at(tcp_stream->is_for_payload ? 1 : 0) = caller;
  } else if (const auto* admit_request = std::get_if<AdmitRequest>(&question);
             admit_request != nullptr && is_lead_) {
    entering_.emplace_back(caller, *admit_request);
  } else if (tcp_stream == nullptr && admit_request == nullptr) {
    take_at_coordinator(caller, question);
  } else {
    throw Error(Code::invalid, "the request to connect makes no sense");
  }
}

void ControlServer::hang_up(Caller caller) {
  std::erase_if(entering_, [&](const auto& entry) { return entry.first == caller; });
  if (const auto entry = members_.extract(caller)) {
    arriving_.erase(entry.mapped());
    if (liveness_sockets_.contains(entry.mapped())) engine_.lose(entry.mapped().first, entry.mapped().second);
    liveness_sockets_.erase(entry.mapped());
  }
  if (const auto entry = admitted_.extract(caller))
    engine_.send_to_lead(ContextFailed{entry.mapped(), {Code::lost, cat("rank 0 ", Engine::death)}});
}

void ControlServer::admit(Caller caller, const AdmitRequest& admit_request) {
  const auto refusal = attempt([&] {
    answer(caller, AdmitReply{engine_.lead().admit(admit_request)});
    if (caller > 0) admitted_[caller] = admit_request.context;
  });
  if (refusal) answer(caller, Failure{refusal->code, "the daemon refused the context: " + refusal->message});
}

bool ControlServer::poll() {
  std::vector<Endpoint::Event> events = std::exchange(deferred_, {});
  if (endpoint_) std::ranges::move(endpoint_->poll(), std::back_inserter(events));
  bool has_worked = !events.empty();
  const auto serve = [&](Caller caller, const auto& request_of) {
    if (const auto failure = attempt([&] { take(caller, request_of()); })) answer(caller, *failure);
  };
  for (const Endpoint::Event& event : events)
    event.question ? serve(event.caller, [&] { return *event.question; }) : hang_up(event.caller);
  if (launch_comm_) {
    launch_comm_->flush();
    while (const auto mailbox_message = launch_comm_->receive()) {
      has_worked = true;
      serve(-mailbox_message->sender, [&] { return decode_endpoint_request("", mailbox_message->bytes); });
    }
  }
  if (entering_.empty()) return has_worked;
  const auto [caller, admit_request] = std::move(entering_.front());
  entering_.pop_front();
  if (caller <= 0 || endpoint_.value().is_connected(caller)) admit(caller, admit_request);
  return true;
}

void ControlServer::answer_queries() {
  for (Endpoint::Event& event : endpoint_ ? endpoint_->poll() : std::vector<Endpoint::Event>{}) {
    if (event.question && std::holds_alternative<StatusQuery>(*event.question)) {
      status_clients_.insert(event.caller);
    } else {
      deferred_.push_back(std::move(event));
    }
  }
  // To answer in the lobby would take MPI.
  const std::vector<Caller> at_endpoint(status_clients_.upper_bound(0), status_clients_.end());
  if (at_endpoint.empty()) return;
  StatusCollector& status_collector = engine_.coordinator().status_collector();
  status_collector.receive(engine_.status_report());
  const StatusReply status{status_collector.status()};
  for (const Caller caller : at_endpoint) answer(caller, status);
}

void ControlServer::confirm_stop() {
  for (const Caller caller : std::exchange(stop_callers_, {})) answer(caller, CommandDone{});
}

std::vector<ControlServer::Arrival> ControlServer::take_arrivals(ContextId context) {
  std::vector<Arrival> arrivals;
  const auto hand_over = [&](std::optional<Caller> tcp_stream) {
    if (tcp_stream) members_.erase(*tcp_stream);
    return tcp_stream ? endpoint_.value().hand_over(*tcp_stream) : std::nullopt;
  };
  for (auto next = arriving_.lower_bound({context, 0});
       next != arriving_.end() && next->first.first == context;) {
    const auto& [attach, tcp_streams] = next->second;
    if (!attach || (attach->transport == Transport::tcp && !(tcp_streams[0] && tcp_streams[1]))) {
      ++next;
      continue;
    }
    arrivals.push_back({*attach, hand_over(tcp_streams[0]), hand_over(tcp_streams[1])});
    next = arriving_.erase(next);
  }
  return arrivals;
}

bool ControlServer::is_alive(ContextId context, int rank) const {
  const auto found = liveness_sockets_.find({context, rank});
  // In one launch there are none. Once one has ended, the engine asks about that rank no more.
  return found == liveness_sockets_.end() || endpoint_.value().is_connected(found->second);
}

}  // namespace sluice::internal::daemon
