#include "daemon/lead/lead.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "protocol/base/limits.hpp"
#include "protocol/model/schema_rules.hpp"

namespace sluice::internal::daemon {

Lead::Lead(const Topology& topology, const Service& service, const Policy& policy, Clock clock,
           Actions& actions)
    : service_(service),
      shared_{service.lead(),     policy, std::move(clock), actions, {service, policy.memory_bytes},
              {topology, service}},
      group_jobs_(service.lead(), shared_.crews, shared_.budget, shared_.clock, actions),
      scheduler_(topology, service, shared_) {}

FlowLimits Lead::admit(const AdmitRequest& admit_request) {
  if (stop_reason_) throw Error(Code::stopped, *stop_reason_);
  check_name("context", admit_request.name);
  const std::int64_t ranks =
      std::reduce(admit_request.clients.begin(), admit_request.clients.end(), std::int64_t{0});
  if (admit_request.clients.size() != service_.fronts.size() ||
      *std::ranges::min_element(admit_request.clients) < 0 || ranks < 1 || ranks > limits::context_ranks ||
      admit_request.buffer_bytes < limits::least_buffer_bytes || admit_request.context < 1 ||
      sessions_.contains(admit_request.context)) {
    throw Error(Code::invalid, "the request to connect makes no sense");
  }
  if (std::ssize(sessions_) >= limits::contexts) {
    throw Error(Code::limit, "the service ", quote(service_.name), " already has its limit of ",
                limits::contexts, " contexts");
  }
  auto [flow_limits, inbox_bytes] = shared_.budget.admit(admit_request);
  flow_limits.tracing = shared_.policy.tracing;
  std::vector<int> fronts;
  for (std::size_t i = 0; i < service_.fronts.size(); ++i) {
    if (admit_request.clients[i] > 0) fronts.push_back(service_.fronts[i]);
  }
  sessions_.try_emplace(admit_request.context, shared_, admit_request, std::move(fronts), flow_limits);

  std::vector<std::string> transports;
  for (const Transport transport : admit_request.transports) transports.push_back(name_of(transport));
  Actions& actions = shared_.actions;
  actions.emplace_back(Send{
      Topology::coordinator,
      ToCoordinator{ContextAdmitted{admit_request.context, admit_request.name, service_.lead(), ranks}}});
  actions.emplace_back(
      Log{Severity::info,
          cat(about(admit_request.name), "connecting ", ranks, ranks == 1 ? " rank" : " ranks",
              ", with transport ", join(transports, " and "), ", as number ", admit_request.context)});
  // The lead's own comes last, because it then blocks until the others have joined its accept.
  for (std::size_t i = service_.fronts.size(); i-- > 0;) {
    const Open open{admit_request.context,    admit_request.name, flow_limits,
                    admit_request.clients[i], inbox_bytes,        admit_request.comm_setup};
    actions.emplace_back(Send{service_.fronts[i], ToFront{open}});
  }
  return flow_limits;
}

/// Tells whether the context is still there.
template <class Message>
bool Lead::pass_on(ContextId context, Message&& message) {
  const auto found = sessions_.find(context);
  if (found != sessions_.end()) found->second.receive(std::forward<Message>(message));
  return found != sessions_.end();
}

void Lead::receive(ToLead message) {
  Actions& actions = shared_.actions;
  const auto on_log_record = [&](const LogRecord& log_record) {
    if (!pass_on(log_record.context, log_record))
      actions.emplace_back(Log{log_record.log_message.severity,
                               cat("context ", log_record.context, ": ", describe(log_record))});
  };
  const auto on_order = [&](const ContextCommand& order) {
    if (!pass_on(order.context, order))
      actions.emplace_back(Send{Topology::coordinator, ToCoordinator{CommandExecuted{order.caller}}});
  };
  const auto on_requester = [&](const Requester& requester) {
    actions.emplace_back(
        Send{requester.front, ToFront{RelayToClient{requester.context, requester.rank, StatusText{}}}});
  };
  std::visit(Overloaded{on_log_record, on_order, on_requester, [&](JobDone&& done) { take(std::move(done)); },
                        [&](StopRequest&& request) { take(request); },
                        [&](StallReport&& stall) { pass_on(stall.requester.context, stall); },
                        [&](SlabRequest&& slab_request) {
                          pass_on(slab_request.participants.context, slab_request);
                        },
                        [&](StepReady&& ready) {
                          const ContextId context = ready.context;
                          pass_on(context, std::move(ready));
                        },
                        [&](GroupPlacement&& placement) { take(placement); },
                        [&](MemberList&& member_list) { group_jobs_.receive(std::move(member_list)); },
                        [&](GroupJob&& group_job) { group_jobs_.receive(std::move(group_job)); },
                        [&](MemberStall&& member_stall) { group_jobs_.receive(std::move(member_stall)); },
                        [&](const auto& other) { pass_on(other.context, other); }},
             std::move(message));
}

void Lead::take(const StopRequest& request) {
  stop_reason_ = "the daemon is stopping: " + request.reason;
  for (auto& [id, session] : sessions_) {
    session.warn_of_stop(*stop_reason_);
    session.stop(*stop_reason_);
  }
}

void Lead::take(const GroupPlacement& placement) {
  if (placement.home_lead == service_.lead()) {
    pass_on(placement.context, placement);
  } else {
    shared_.actions.emplace_back(Send{placement.home_lead, ToLead{placement}});
  }
}

void Lead::end_the_failed() {
  for (auto& [id, session] : sessions_) session.note_all_ranks_present();
}

void Lead::take(JobDone done) {
  auto job = shared_.crews.record_completion(std::move(done), shared_.clock());
  if (!job) return;
  if (job->work.assignment) return group_jobs_.conclude(*job);
  const ContextId id = job->work.participants.context;
  if (!sessions_.at(id).conclude(std::move(*job))) return;
  for (const int front : service_.fronts) shared_.actions.emplace_back(Send{front, ToFront{Finished{id}}});
  sessions_.erase(id);
}

void Lead::advance() {
  for (auto& [id, session] : sessions_) session.advance();
  group_jobs_.advance();
  Scheduler::Turns turns;
  group_jobs_.add_turns(turns);
  for (auto& [id, session] : sessions_) turns[id].push_back(&session);
  scheduler_.start_jobs(turns);
  if (stop_reason_ && sessions_.empty() && group_jobs_.is_empty() && !std::exchange(has_closed_, true))
    shared_.actions.emplace_back(Send{Topology::coordinator, ToCoordinator{ServiceClosed{}}});
}

ServiceStatus Lead::status_report() const {
  ServiceStatus status_report{{},
                              shared_.crews.status_report(shared_.clock()),
                              shared_.budget.promised_bytes(),
                              group_jobs_.status_report()};
  for (const auto& [id, session] : sessions_) status_report.contexts.push_back(session.status_report());
  return status_report;
}

}  // namespace sluice::internal::daemon
