#include "daemon/lead/remote_work_queue.hpp"

#include <utility>

namespace sluice::internal::daemon {

bool RemoteWorkQueue::accepts(const Work& work, const Schema* schema) const {
  const Call& call = std::get<Call>(work.task);
  if (work.participants.rank != all_ranks) return false;
  if (std::holds_alternative<ControlRequest>(call) || std::holds_alternative<Declare>(call)) return true;
  const auto collection = collection_of(call);
  if (collection && open_.contains(*collection)) return true;
  return std::holds_alternative<Begin>(call) && !schema->options.group.empty();
}

void RemoteWorkQueue::add_group_job(Work work, const std::string& group, std::int64_t table_bytes) {
  job_queue_.add_remote(work);
  group_jobs_.push_back({std::move(work), group, table_bytes});
}

void RemoteWorkQueue::add(Work work, const Schema* schema) {
  Call& call = std::get<Call>(work.task);
  if (const auto* request = std::get_if<ControlRequest>(&call)) {
    if (std::holds_alternative<Leave>(request->operation) && groups_.erase(request->name) > 0)
      add_group_job({work.participants, CloseContext{}}, request->name);
    job_queue_.add_remote(work);
    return control_requests_.push_back(std::move(work));
  }
  std::int64_t table_bytes = 0;
  if (auto* begin = std::get_if<Begin>(&call)) {
    if (open_.emplace(begin->collection, schema->options.group).second) begin->schema = *schema;
    if (begin->schema) table_bytes = budget_.table_bytes(work.participants, *schema);
  }
  const auto collection = collection_of(call);
  const std::string group = collection ? open_.at(*collection) : std::get<Declare>(call).group;
  if (std::holds_alternative<Close>(call)) open_.erase(collection.value());
  groups_.insert(group);
  add_group_job(std::move(work), group, table_bytes);
}

void RemoteWorkQueue::close_all(const std::optional<Failure>& failure) {
  for (const auto& [collection, group] : std::exchange(open_, {}))
    add_group_job({.participants = {context_}, .task = Close{collection}, .failure = failure}, group);
  for (const std::string& group : std::exchange(groups_, {}))
    add_group_job({{context_}, CloseContext{}}, group);
  for (Work& request : control_requests_) request.failure = failure;
}

void RemoteWorkQueue::send_to_coordinator(decltype(CoordinatorRequest::content) content) {
  actions_.emplace_back(Send{Topology::coordinator,
                             ToCoordinator{CoordinatorRequest{context_, home_lead_, std::move(content)}}});
}

/// Returns nothing while it waits for the coordinator, which is asked once for each new file.
std::optional<RemoteWorkQueue::Route> RemoteWorkQueue::route_of(const Waiting& waiting) {
  const Call& call = std::get<Call>(waiting.work.task);
  if (std::holds_alternative<CloseContext>(call)) {
    const auto known = positions_.extract(waiting.group);
    return known ? Route(known.mapped()) : Route(Failure{});
  }
  const auto collection = collection_of(call);
  if (!collection || !routes_.contains(*collection)) {
    if (!std::exchange(is_locating_, true)) send_to_coordinator(LocateGroup{waiting.group});
    if (!placement_) return std::nullopt;
    Route route = std::exchange(placement_, std::nullopt).value().result;
    is_locating_ = false;
    if (const auto* position = std::get_if<MemberPosition>(&route)) positions_[waiting.group] = *position;
    if (!collection) return route;
    if (auto* failure = std::get_if<Failure>(&route))
      failure->message = cat("file ", quote(std::get<Begin>(call).path), ": ", failure->message);
    routes_[*collection] = route;
  }
  return std::holds_alternative<Close>(call) ? routes_.extract(*collection).mapped()
                                             : routes_.at(*collection);
}

bool RemoteWorkQueue::send_group_job(std::vector<CompletedWork>& completed) {
  if (group_jobs_.empty() ||
      (!control_requests_.empty() && control_requests_.front().sequence < group_jobs_.front().work.sequence))
    return false;
  const auto route = route_of(group_jobs_.front());
  if (!route) return false;
  auto [work, group, table_bytes] = std::move(group_jobs_.front());
  group_jobs_.pop_front();
  const Call& call = std::get<Call>(work.task);
  if (const auto* position = std::get_if<MemberPosition>(&*route)) {
    const GroupJob group_job{
        context_, home_lead_,   work.sequence.value(), *position,
        call,     work.senders, work.failure,          {work.round_bytes, work.size_bytes, table_bytes}};
    actions_.emplace_back(Send{position->lead, ToLead{group_job}});
    sent_.emplace(group_job.sequence, Sent{std::move(work), position->lead});
    return true;
  }
  const auto failure = kind_of(call).ends_output ? std::optional(std::get<Failure>(*route)) : std::nullopt;
  job_queue_.finish(work);
  work.size_bytes = 0;
  completed.push_back({std::move(work), {.failure = failure}});
  return true;
}

bool RemoteWorkQueue::send_control_request(std::vector<CompletedWork>& completed) {
  if (control_requests_.empty()) return false;
  Work& work = control_requests_.front();
  const ControlRequest& request = *call_of<ControlRequest>(work.task);
  const bool may_overtake = !awaited_paths_.empty() && !std::holds_alternative<Leave>(request.operation);
  if (!work.failure && !may_overtake && !job_queue_.is_first(work)) return false;
  last_request_number_ = request.number;
  if (!work.failure) send_to_coordinator(request);
  job_queue_.finish(work);
  completed.push_back({std::move(work)});
  control_requests_.pop_front();
  return true;
}

std::vector<RemoteWorkQueue::CompletedWork> RemoteWorkQueue::advance() {
  std::vector<CompletedWork> completed;
  while (send_group_job(completed) || send_control_request(completed)) {
  }
  return completed;
}

void RemoteWorkQueue::receive(const AwaitingDefinitions& awaiting) {
  awaited_paths_.erase(awaiting.lead);
  if (!awaiting.path.empty()) awaited_paths_[awaiting.lead] = awaiting.path;
}

RemoteWorkQueue::CompletedWork RemoteWorkQueue::receive(const GroupJobDone& done) {
  Work work = std::move(sent_.extract(done.sequence).mapped().work);
  job_queue_.finish(work);
  return {std::move(work), {.failure = done.failure, .busy = done.busy}};
}

bool RemoteWorkQueue::forward_stall(const StallReport& stall) {
  const auto& [activity, waited, expired, request_number] = stall.stalled;
  if (request_number > 0 && request_number <= last_request_number_) {
    send_to_coordinator(RequestOverdue{request_number, waited, expired});
    return true;
  }
  if (sent_.empty()) return false;
  const int lead = awaited_paths_.empty() ? sent_.begin()->second.lead : awaited_paths_.begin()->first;
  actions_.emplace_back(Send{lead, ToLead{MemberStall{home_lead_, stall}}});
  return true;
}

std::vector<std::string> RemoteWorkQueue::undefined_files() const {
  std::vector<std::string> paths;
  for (const auto& [lead, path] : awaited_paths_) paths.push_back(path);
  return paths;
}

}  // namespace sluice::internal::daemon
