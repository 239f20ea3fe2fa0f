#include "daemon/coordinator/coordinator.hpp"

#include <algorithm>

namespace sluice::internal::daemon {

/// The load is the number of client ranks for each back. Contexts that have not been admitted yet count too,
/// so that many which connect at once are spread over the services.
std::size_t Coordinator::least_loaded() const {
  std::map<int, std::int64_t> ranks;
  for (const auto& [id, entry] : contexts_) ranks[entry.lead] += entry.ranks;
  const auto load_of = [&](const Service& service) {
    return static_cast<double>(ranks[service.lead()]) / static_cast<double>(service.backs.size());
  };
  return std::ranges::min_element(topology_.services, {}, load_of) - topology_.services.begin();
}

Coordinator::ServiceAssignment Coordinator::assign_service(const ConnectRequest& request) {
  if (stop_reason_) throw Error(Code::stopped, "the daemon is stopping: ", *stop_reason_);
  if (request.ranks <= 0) return {};
  const Time time = clock_();
  std::erase_if(contexts_,
                [&](const auto& entry) { return entry.second.expected_until.value_or(time) < time; });
  std::vector<std::string> names;
  for (const Service& service : topology_.services) names.push_back(service.name);
  const std::size_t service =
      request.service.empty() ? least_loaded() : std::ranges::find(names, request.service) - names.begin();
  if (service == names.size())
    throw Error(Code::invalid, "the daemon has no service ", quote(request.service),
                suggest(request.service, names));
  contexts_[++last_context_] = {topology_.services[service].lead(), request.ranks, "",
                                time + std::chrono::seconds(10)};
  return {last_context_, service};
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
  actions_.emplace_back(Log{Severity::info, "stopping: " + request.reason});
  for (const Service& service : topology_.services)
    actions_.emplace_back(Send{service.lead(), ToLead{request}});
}

void Coordinator::advance() {
  dispatcher_.advance();
  status_collector_.advance();
}

void Coordinator::receive(ToCoordinator message) {
  const auto on_closed = [&](ServiceClosed&) {
    if (++closed_services_ < topology_.services.size()) return;
    for (int rank = 0; rank < topology_.size(); ++rank) actions_.emplace_back(Send{rank, Exit{}});
  };
  std::visit(
      Overloaded{
          [&](ContextAdmitted& each) { contexts_[each.context] = {each.lead, each.ranks, each.name}; },
          [&](ContextDeparted& each) {
            contexts_.erase(each.context);
            dispatcher_.depart(each.context);
          },
          [&](CoordinatorRequest& each) { dispatcher_.receive(each, contexts_.at(each.context).name); },
          [&](CommandExecuted& each) { actions_.emplace_back(Respond{each.caller, CommandDone{}}); },
          on_closed, [&](TraceTrack& track) { actions_.emplace_back(std::move(track)); },
          [&](StopRequest& request) { stop(request); },
          [&](Requester& requester) { status_collector_.request_status(requester); },
          [&](RankStatus& status) { status_collector_.receive(std::move(status)); }},
      message);
}

}  // namespace sluice::internal::daemon
