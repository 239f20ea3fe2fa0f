#include "daemon/lead/lead.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <numeric>
#include <system_error>
#include <utility>

#include "protocol/base/limits.hpp"
#include "protocol/model/schema_rules.hpp"

namespace sluice::internal::daemon {
namespace {

/// The file libraries give the cause only as text.
bool is_lack_of_space(const Failure& failure) {
  return std::ranges::any_of(std::array{ENOSPC, EDQUOT}, [&](int number) {
    return failure.message.find(std::generic_category().message(number)) != std::string::npos;
  });
}

}  // namespace

Lead::Lead(const Topology& topology, const Service& service, const Policy& policy, Clock clock,
           Actions& actions)
    : service_(service),
      shared_{service.lead(),      policy, std::move(clock), actions, {service_, policy.memory_bytes},
              {topology, service_}},
      group_jobs_(service.lead(), shared_.crews, shared_.budget, shared_.clock, actions),
      scheduler_(topology, service_, shared_) {}

FlowLimits Lead::admit(const AdmitRequest& request) {
  if (stop_reason_) throw Error(Code::stopped, *stop_reason_);
  check_name("context", request.name);
  if (request.context > 0 && request.context < first_context_)
    throw Error(Code::connect, "it took so long to connect that its service has been changed meanwhile");
  const std::int64_t ranks = std::reduce(request.clients.begin(), request.clients.end(), std::int64_t{0});
  if (request.clients.size() != service_.fronts.size() || *std::ranges::min_element(request.clients) < 0 ||
      ranks < 1 || ranks > limits::context_ranks || request.buffer_bytes < limits::least_buffer_bytes ||
      request.context < 1 || sessions_.contains(request.context)) {
    throw Error(Code::invalid, "the request to connect makes no sense");
  }
  if (std::ssize(sessions_) >= limits::contexts) {
    throw Error(Code::limit, "the service ", quote(service_.name), " already has its limit of ",
                limits::contexts, " contexts");
  }
  auto [flow_limits, inbox_bytes] = shared_.budget.admit(request);
  flow_limits.tracing = shared_.policy.tracing;
  std::vector<int> fronts;
  for (std::size_t i = 0; i < service_.fronts.size(); ++i) {
    if (request.clients[i] > 0) fronts.push_back(service_.fronts[i]);
  }
  sessions_.try_emplace(request.context, shared_, request, std::move(fronts), flow_limits);

  std::vector<std::string> transports;
  for (const Transport transport : request.transports) transports.push_back(name_of(transport));
  Actions& actions = shared_.actions;
  actions.emplace_back(
      Send{Topology::coordinator,
           ToCoordinator{ContextAdmitted{request.context, request.name, service_.lead(), ranks}}});
  actions.emplace_back(Log{
      Severity::info, cat(about(request.name), "connecting ", ranks, ranks == 1 ? " rank" : " ranks",
                          ", with transport ", join(transports, " and "), ", as number ", request.context)});
  // The lead's own message comes last, because the lead then blocks until the other fronts have joined its
  // accept.
  for (std::size_t i = service_.fronts.size(); i-- > 0;) {
    const AcceptContext setup{request.context,    request.name, flow_limits,
                              request.clients[i], inbox_bytes,  request.comm_setup};
    actions.emplace_back(Send{service_.fronts[i], ToFront{setup}});
  }
  return flow_limits;
}

/// Returns false if the context has ended.
template <class Message>
bool Lead::pass_to_session(ContextId context, Message&& message) {
  const auto found = sessions_.find(context);
  if (found != sessions_.end()) found->second.receive(std::forward<Message>(message));
  return found != sessions_.end();
}

void Lead::receive(ToLead message) {
  Actions& actions = shared_.actions;
  const auto on_log_record = [&](const LogRecord& record) {
    if (!pass_to_session(record.context, record))
      actions.emplace_back(
          Log{record.message.severity, cat("context ", record.context, ": ", describe(record))});
  };
  const auto on_command = [&](const ContextCommand& command) {
    if (!pass_to_session(command.context, command))
      actions.emplace_back(Send{Topology::coordinator, ToCoordinator{CommandExecuted{command.caller}}});
  };
  const auto on_requester = [&](const Requester& requester) {
    actions.emplace_back(
        Send{requester.front, ToFront{RelayToClient{requester.context, requester.rank, StatusText{}}}});
  };
  std::visit(
      Overloaded{on_log_record, on_command, on_requester, [&](JobDone&& done) { handle(std::move(done)); },
                 [&](StopRequest&& request) { handle(request); },
                 [&](StallReport&& stall) { pass_to_session(stall.requester.context, stall); },
                 [&](SlabRequest&& request) { pass_to_session(request.participants.context, request); },
                 [&](StepReady&& ready) {
                   const ContextId context = ready.context;
                   pass_to_session(context, std::move(ready));
                 },
                 [&](GroupPlacement&& placement) { handle(placement); },
                 [&](MemberList&& member_list) { group_jobs_.receive(std::move(member_list)); },
                 [&](GroupJob&& job) { group_jobs_.receive(std::move(job)); },
                 [&](MemberStall&& stall) { group_jobs_.receive(std::move(stall)); },
                 [&](const auto& other) { pass_to_session(other.context, other); }},
      std::move(message));
}

void Lead::handle(const StopRequest& request) {
  stop_reason_ = "the daemon is stopping: " + request.reason;
  for (auto& [id, session] : sessions_) {
    session.warn_of_stop(*stop_reason_);
    session.stop(*stop_reason_);
  }
}

void Lead::handle(const GroupPlacement& placement) {
  if (placement.home_lead == service_.lead()) {
    pass_to_session(placement.context, placement);
  } else {
    shared_.actions.emplace_back(Send{placement.home_lead, ToLead{placement}});
  }
}

void Lead::end_failed_contexts() {
  for (auto& [id, session] : sessions_) session.note_all_ranks_present();
}

void Lead::handle(JobDone done) {
  auto job = shared_.crews.record_completion(std::move(done), shared_.clock());
  if (!job) return;
  if (job->done.failure && call_of<Commit>(job->work.task) != nullptr)
    shared_.send_to_coordinator(FrameFailed{is_lack_of_space(*job->done.failure)});
  if (job->work.assignment) return group_jobs_.finish_job(*job);
  const ContextId id = job->work.participants.context;
  if (!sessions_.at(id).finish_job(std::move(*job))) return;
  for (const int front : service_.fronts)
    shared_.actions.emplace_back(Send{front, ToFront{ContextFinished{id}}});
  sessions_.erase(id);
}

void Lead::advance() {
  for (auto& [id, session] : sessions_) session.advance();
  group_jobs_.advance();
  Scheduler::SourcesByContext all_sources;
  group_jobs_.add_sources(all_sources);
  for (auto& [id, session] : sessions_) all_sources[id].push_back(&session);
  scheduler_.start_jobs(all_sources);
  if (stop_reason_ && sessions_.empty() && group_jobs_.is_empty() && !std::exchange(has_closed_, true))
    shared_.actions.emplace_back(Send{Topology::coordinator, ToCoordinator{ServiceClosed{}}});
}

std::vector<std::string> Lead::users() const {
  std::vector<std::string> users;
  for (const auto& [id, session] : sessions_) users.push_back(describe_context(id, session.status().name));
  if (!group_jobs_.is_empty()) users.emplace_back("the files of a group");
  return users;
}

ServiceStatus Lead::status() const {
  ServiceStatus status{
      {}, shared_.crews.status(shared_.clock()), shared_.budget.reserved_bytes(), group_jobs_.status()};
  for (const auto& [id, session] : sessions_) status.contexts.push_back(session.status());
  return status;
}

}  // namespace sluice::internal::daemon
