#include "daemon/coordinator/coordinator.hpp"

#include <algorithm>
#include <utility>

namespace sluice::internal::daemon {

/// The load is the number of client ranks for each back. Contexts that have not been admitted yet count too,
/// so that many which connect at once are spread over the services.
/// A service that is being drained or changed is the last choice.
const Service* Coordinator::least_loaded() const {
  std::map<int, std::int64_t> ranks;
  for (const auto& [id, entry] : contexts_) ranks[entry.lead] += entry.ranks;
  const auto load_of = [&](const Service& service) {
    return std::pair(changer_.availability_of(service.name),
                     static_cast<double>(ranks[service.lead()]) / static_cast<double>(service.backs.size()));
  };
  return &*std::ranges::min_element(topology_.services, {}, load_of);
}

void Coordinator::forget_expired_contexts() {
  const Time time = clock_();
  std::erase_if(contexts_,
                [&](const auto& entry) { return entry.second.expected_until.value_or(time) < time; });
}

std::optional<Coordinator::ServiceAssignment> Coordinator::assign_service(const ConnectRequest& request) {
  if (stop_reason_) throw Error(Code::stopped, "the daemon is stopping: ", *stop_reason_);
  if (request.ranks <= 0) return ServiceAssignment{0, topology_.services.front()};
  forget_expired_contexts();
  const std::string name = request.service.empty() ? least_loaded()->name : request.service;
  const auto availability = changer_.availability_of(name);
  if (availability == ServiceChanger::Availability::changing) return std::nullopt;
  if (availability == ServiceChanger::Availability::being_removed)
    throw Error(Code::invalid, "the service ", quote(name), " is being removed");
  const Service& service = topology_.services[topology_.position_of(name)];
  contexts_[++last_context_] = {service.lead(), request.ranks, "", clock_() + std::chrono::seconds(10)};
  return ServiceAssignment{last_context_, service};
}

std::vector<std::string> Coordinator::users_of(int lead) {
  forget_expired_contexts();
  std::vector<std::string> users;
  for (const auto& [id, entry] : contexts_) {
    if (entry.lead != lead && !dispatcher_.groups().sends_to(id, lead)) continue;
    users.push_back(entry.expected_until ? cat("context #", id, ", which is connecting")
                                         : describe_context(id, entry.name));
  }
  for (const std::string& name : dispatcher_.groups().groups_at(lead))
    users.push_back("group " + quote(name));
  return users;
}

void Coordinator::execute(Caller caller, const ServiceCommand& command) {
  if (stop_reason_) throw Error(Code::stopped, "the daemon is stopping: ", *stop_reason_);
  changer_.start(caller, command);
}

void Coordinator::reload(const Policy& policy, const RankSettings& rank_settings) {
  dispatcher_.reload(policy);
  for (int rank = 0; rank < topology_.size(); ++rank) actions_.emplace_back(Send{rank, rank_settings});
}

ContextId Coordinator::find(const std::string& name_or_number) const {
  std::vector<std::string> names;
  std::vector<std::string> numbers;
  ContextId found = 0;
  for (const auto& [id, entry] : contexts_) {
    if (entry.expected_until) continue;
    names.push_back(entry.name);
    if (entry.name != name_or_number && cat(id) != name_or_number && cat('#', id) != name_or_number) continue;
    numbers.push_back(cat("'#", id, "'"));
    found = id;
  }
  if (numbers.size() == 1) return found;
  if (found != 0) {
    throw Error(Code::invalid, quote(name_or_number), " could be any of the contexts ", join(numbers, ", "),
                "; give one of these numbers");
  }
  throw Error(Code::unknown_id, "there is no context ", quote(name_or_number),
              names.empty() ? ", nor any other" : suggest(name_or_number, names));
}

void Coordinator::execute(Caller caller, const OperatorCommand& command) {
  const ContextId context = find(command.context);
  actions_.emplace_back(
      Send{contexts_.at(context).lead, ToLead{ContextCommand{context, command.action, caller}}});
}

void Coordinator::stop(const StopRequest& request) {
  if (stop_reason_) return;
  stop_reason_ = request.reason;
  status_collector_.note_stop();
  dispatcher_.stop();
  changer_.cancel({Code::stopped, "the daemon is stopping: " + request.reason});
  actions_.emplace_back(Log{Severity::info, "stopping: " + request.reason});
  for (const Service& service : topology_.services)
    actions_.emplace_back(Send{service.lead(), ToLead{request}});
}

void Coordinator::advance() {
  dispatcher_.advance();
  changer_.advance();
  status_collector_.advance();
}

void Coordinator::receive(ToCoordinator message) {
  const auto on_closed = [&](ServiceClosed&) {
    if (++closed_services_ < topology_.services.size()) return;
    for (int rank = 0; rank < topology_.size(); ++rank) actions_.emplace_back(Send{rank, Exit{}});
  };
  const auto on_mpi_loss = [&](LocalMpiClientLost&) {
    if (std::exchange(avoids_mpi_, true)) return;
    actions_.emplace_back(
        Log{Severity::warning,
            "a client that used push or pull on a front's host is gone, which may have blocked MPI. "
            "From now on, separately launched jobs use shm or tcp instead"});
  };
  std::visit(
      Overloaded{
          on_mpi_loss,
          [&](ContextAdmitted& each) { contexts_[each.context] = {each.lead, each.ranks, each.name}; },
          [&](ContextDeparted& each) {
            contexts_.erase(each.context);
            dispatcher_.depart(each.context);
          },
          [&](CoordinatorRequest& each) { dispatcher_.receive(each, contexts_.at(each.context).name); },
          [&](CommandExecuted& each) { actions_.emplace_back(Respond{each.caller, CommandDone{}}); },
          on_closed, [&](TraceTrack& track) { actions_.emplace_back(std::move(track)); },
          [&](StopRequest& request) { stop(request); }, [&](IdleReply& reply) { changer_.receive(reply); },
          [&](Reassigned& each) {
            status_collector_.receive(each.status);
            changer_.receive(each);
          },
          [&](FrameFailed& failed) { status_collector_.note(failed); },
          [&](Requester& requester) { status_collector_.request_status(requester); },
          [&](RankStatus& status) { status_collector_.receive(std::move(status)); }},
      message);
}

}  // namespace sluice::internal::daemon
