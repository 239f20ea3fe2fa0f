#include "daemon/runtime/control/control_server.hpp"

#include <utility>

namespace sluice::internal::daemon {

ControlServer::ControlServer(Engine& engine, const mpi::Communicator* launch_comm,
                             std::function<void()> reload)
    : engine_(engine), reload_(std::move(reload)) {
  if (launch_comm != nullptr) launch_comm_.emplace(*launch_comm, mpi::Tag::answer, mpi::Tag::question);
}

void ControlServer::answer(Caller caller, const EndpointReply& answer) {
  // The StatusThread may have answered before the StatusCollector did.
  if (std::holds_alternative<StatusReply>(answer) && !status_clients_.extract(caller)) return;
  if (caller > 0) return endpoint_.value().answer(caller, answer);
  launch_comm_.value().send(static_cast<int>(-caller), encode_endpoint_reply(answer));
  launch_comm_->flush();
}

void ControlServer::connect(Caller caller, const ConnectRequest& request) {
  const auto assignment = engine_.coordinator().assign_service(request);
  if (!assignment) {
    held_requests_.emplace_back(caller, request);
    return;
  }
  connect_reply_.context = assignment->context;
  connect_reply_.avoids_mpi = engine_.coordinator().avoids_mpi();
  connect_reply_.endpoints = all_endpoints_[assignment->service.lead()];
  connect_reply_.endpoints.fronts.clear();
  for (const int front : assignment->service.fronts)
    connect_reply_.endpoints.fronts.push_back(all_endpoints_[front].fronts.front());
  answer(caller, connect_reply_);
}

void ControlServer::handle_at_coordinator(Caller caller, const EndpointRequest& request) {
  if (all_endpoints_.empty())
    throw Error(Code::connect, "this is not the address in the daemon's contact file");
  Coordinator& coordinator = engine_.coordinator();
  if (const auto* connect_request = std::get_if<ConnectRequest>(&request)) {
    connect(caller, *connect_request);
  } else if (const auto* change = std::get_if<ServiceCommand>(&request)) {
    coordinator.execute(caller, *change);
  } else if (std::holds_alternative<Reload>(request)) {
    reload_();
    answer(caller, CommandDone{});
  } else if (const auto* command = std::get_if<OperatorCommand>(&request)) {
    coordinator.execute(caller, *command);
  } else if (std::holds_alternative<StatusQuery>(request)) {
    status_clients_.insert(caller);
    coordinator.status_collector().request_status(caller);
  } else {
    stop_callers_.push_back(caller);
    engine_.send_to_coordinator(StopRequest{"'sluice stop' was run"});
  }
}

void ControlServer::handle(Caller caller, const EndpointRequest& request) {
  if (const auto* attach = std::get_if<Attach>(&request)) {
    const ClientKey client{attach->context, attach->rank};
    if (caller > 0 && !clients_.emplace(caller, client).second) return;
    if (caller > 0) liveness_sockets_[client] = caller;
    arriving_[client].attach = *attach;
  } else if (const auto* stream = std::get_if<OpenTcpStream>(&request); stream != nullptr && caller > 0) {
    const ClientKey client{stream->context, stream->rank};
    if (clients_.emplace(caller, client).second)
      arriving_[client].tcp_streams.at(stream->is_for_payload ? 1 : 0) = caller;
  } else if (const auto* admission = std::get_if<AdmitRequest>(&request); admission != nullptr) {
    pending_admissions_.emplace_back(caller, *admission);
  } else if (stream == nullptr) {
    handle_at_coordinator(caller, request);
  } else {
    throw Error(Code::invalid, "the request to connect makes no sense");
  }
}

void ControlServer::handle_hang_up(Caller caller) {
  if (!all_endpoints_.empty()) engine_.coordinator().forget(caller);
  std::erase_if(held_requests_, [&](const auto& entry) { return entry.first == caller; });
  std::erase_if(pending_admissions_, [&](const auto& entry) { return entry.first == caller; });
  if (const auto entry = clients_.extract(caller)) {
    arriving_.erase(entry.mapped());
    if (liveness_sockets_.contains(entry.mapped())) engine_.lose(entry.mapped().first, entry.mapped().second);
    liveness_sockets_.erase(entry.mapped());
  }
  if (const auto entry = admitted_.extract(caller))
    engine_.send_to_lead(ContextFailed{entry.mapped(), {Code::lost, cat("rank 0 ", Engine::death_message)}});
}

void ControlServer::admit(Caller caller, const AdmitRequest& request) {
  const auto refusal = attempt([&] {
    if (!engine_.is_lead()) throw Error(Code::connect, "it has asked a rank that leads no service");
    answer(caller, AdmitReply{engine_.lead().admit(request)});
    if (caller > 0) admitted_[caller] = request.context;
  });
  if (refusal) answer(caller, Failure{refusal->code, "the daemon refused the context: " + refusal->message});
}

bool ControlServer::poll() {
  std::vector<Endpoint::Event> events = std::exchange(deferred_, {});
  if (endpoint_) std::ranges::move(endpoint_->poll(), std::back_inserter(events));
  bool has_worked = !events.empty();
  const auto serve = [&](Caller caller, const auto& request_of) {
    if (const auto failure = attempt([&] { handle(caller, request_of()); })) answer(caller, *failure);
  };
  for (const auto& held : std::exchange(held_requests_, {}))
    serve(held.first, [&] { return EndpointRequest(held.second); });
  for (const Endpoint::Event& event : events)
    event.request ? serve(event.caller, [&] { return *event.request; }) : handle_hang_up(event.caller);
  if (launch_comm_) {
    launch_comm_->flush();
    while (const auto message = launch_comm_->receive()) {
      has_worked = true;
      serve(-message->sender, [&] { return decode_endpoint_request("", message->bytes); });
    }
  }
  if (pending_admissions_.empty()) return has_worked;
  const auto [caller, request] = std::move(pending_admissions_.front());
  pending_admissions_.pop_front();
  if (caller <= 0 || endpoint_.value().is_connected(caller)) admit(caller, request);
  return true;
}

void ControlServer::answer_queries() {
  for (Endpoint::Event& event : endpoint_ ? endpoint_->poll() : std::vector<Endpoint::Event>{}) {
    if (event.request && std::holds_alternative<StatusQuery>(*event.request)) {
      status_clients_.insert(event.caller);
    } else {
      deferred_.push_back(std::move(event));
    }
  }
  // Callers on the launch's communicator must wait, because this thread may not call MPI.
  const std::vector<Caller> at_endpoint(status_clients_.upper_bound(0), status_clients_.end());
  if (at_endpoint.empty()) return;
  StatusCollector& collector = engine_.coordinator().status_collector();
  collector.receive(engine_.status());
  const StatusReply status{collector.status()};
  for (const Caller caller : at_endpoint) answer(caller, status);
}

void ControlServer::confirm_stop() {
  for (const Caller caller : std::exchange(stop_callers_, {})) answer(caller, CommandDone{});
}

std::vector<ControlServer::Arrival> ControlServer::take_arrivals(ContextId context) {
  std::vector<Arrival> arrivals;
  const auto hand_over = [&](std::optional<Caller> stream) {
    if (stream) clients_.erase(*stream);
    return stream ? endpoint_.value().hand_over(*stream) : std::nullopt;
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
  // Ranks in the daemon's own launch have no liveness socket. Once a rank's socket has closed, the engine
  // does not ask about that rank again.
  return found == liveness_sockets_.end() || endpoint_.value().is_connected(found->second);
}

}  // namespace sluice::internal::daemon
