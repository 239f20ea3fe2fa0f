#include "daemon/lead/group_job_queue.hpp"

#include <algorithm>
#include <utility>

namespace sluice::internal::daemon {

void GroupJobQueue::complete(const GroupJob& group_job, const std::optional<Failure>& failure,
                             Duration busy) {
  actions_.emplace_back(
      Send{group_job.home_lead, ToLead{GroupJobDone{group_job.context, group_job.sequence, failure, busy}}});
}

void GroupJobQueue::receive(MemberList member_list) {
  GroupFiles& group = groups_.try_emplace(member_list.group, crews_, actions_).first->second;
  group.update(std::move(member_list));
  finalize_and_complete(group, nullptr, {});
  has_changes_ = true;
}

void GroupJobQueue::begin_file(Member& member, const GroupJob& group_job) {
  const auto& begin = std::get<Begin>(group_job.call);
  const auto group = groups_.find(group_job.position.group);
  const auto failure = attempt([&] {
    if (group == groups_.end()) throw Error(Code::out_of_order, "its group has been dissolved");
    if (group_job.home_lead != self_)
      budget_.add_layout({group_job.context}, begin.collection, group_job.sizes.table_bytes);
  });
  if (failure) {
    member.files[begin.collection] =
        Failure{failure->code, cat("file ", quote(begin.path), ": ", failure->message)};
  } else {
    member.files[begin.collection] = &group->second.begin(group_job.position.member, begin, ++last_file_);
  }
}

void GroupJobQueue::receive(GroupJob group_job) {
  has_changes_ = true;
  Member& member = members_.try_emplace(group_job.context, Member{group_job.home_lead}).first->second;
  const auto found = groups_.find(group_job.position.group);
  GroupFiles* group = found != groups_.end() ? &found->second : nullptr;
  const Call& call = group_job.call;
  const auto collection = collection_of(call);
  if (!collection) {
    const auto* declare = std::get_if<Declare>(&call);
    if (group != nullptr && declare == nullptr) return member.queue.push_back({std::move(group_job), group});
    if (group != nullptr) group->declare(group_job.position.member, *declare);
    return complete(group_job);
  }
  if (!member.files.contains(*collection)) begin_file(member, group_job);
  const auto route = member.files.at(*collection);
  if (std::holds_alternative<Close>(call)) member.files.erase(*collection);
  if (const auto* refusal = std::get_if<Failure>(&route))
    return complete(group_job, kind_of(call).ends_output ? std::optional(*refusal) : std::nullopt);
  File* file = std::get<File*>(route);
  crews_.add_load(file->crew, 0, group_job.sizes.written_bytes);
  member.queue.push_back({std::move(group_job), group, file});
}

void GroupJobQueue::receive(MemberStall message) {
  StallReport& stall = message.stall;
  const ContextId context = stall.requester.context;
  const auto found = members_.find(context);
  const Item* next =
      found == members_.end() || found->second.queue.empty() ? nullptr : &found->second.queue.front();
  const bool awaits_definitions =
      next != nullptr && next->file != nullptr && next->file->stage == File::Stage::defining;
  const bool is_finalizing = !finalizing_.empty() && clock_() - last_finalize_ < stall.stalled.waited;
  const bool was_awaiting_definitions = found != members_.end() && !found->second.awaited_path.empty();
  if (awaits_definitions ? stall.stalled.expired : is_finalizing || was_awaiting_definitions) {
    if (awaits_definitions)
      next->group->force_header(*next->file, "another member has waited for as long as its timeout");
    has_changes_ = true;
    actions_.emplace_back(Send{message.home_lead, ToLead{Broadcast{context, ResetDeadline{}}}});
    return;
  }
  stall.cause = awaits_definitions ? cat("the file ", quote(next->file->path), " has yet to be defined by ",
                                         some_of(next->group->awaited(*next->file)))
                                   : std::string(StallReport::busy_backs);
  actions_.emplace_back(Send{message.home_lead, ToLead{std::move(stall)}});
}

/// Starts to finalize the files that have become complete. `cause`, if it is given, is a job that has ended
/// with `done`. It is answered once those files have been finalized.
void GroupJobQueue::finalize_and_complete(GroupFiles& group, const GroupJob* cause, const JobDone& done) {
  std::set<FileId> ids;
  for (File* file : group.take_complete()) {
    finalizing_[file->id] = {&group, file};
    ids.insert(file->id);
  }
  if (cause == nullptr) return;
  if (ids.empty()) return complete(*cause, done.failure, done.busy);
  pending_closes_.push_back(
      {cause->home_lead, {cause->context, cause->sequence, done.failure, done.busy}, std::move(ids)});
}

void GroupJobQueue::advance(ContextId context, Member& member) {
  while (!member.queue.empty() && member.queue.front().file == nullptr && member.running.empty()) {
    const Item close_context = std::move(member.queue.front());
    member.queue.pop_front();
    close_context.group->note_departure(context);
    finalize_and_complete(*close_context.group, &close_context.group_job, {});
  }
  std::string awaited_path;
  if (const Item* next = member.queue.empty() ? nullptr : &member.queue.front();
      next != nullptr && next->file != nullptr) {
    if (next->group->member_list().members[next->group_job.position.member].state == MemberState::lost)
      next->group->force_header(*next->file, "a member that is lost has frames for it");
    if (next->file->stage == File::Stage::defining) awaited_path = next->file->path;
  }
  if (std::exchange(member.awaited_path, awaited_path) != awaited_path)
    actions_.emplace_back(Send{member.home_lead, ToLead{AwaitingDefinitions{context, self_, awaited_path}}});
}

void GroupJobQueue::advance() {
  if (!std::exchange(has_changes_, false)) return;
  for (auto& [context, member] : members_) advance(context, member);
  std::set<const GroupFiles*> used;
  std::erase_if(members_, [&](const auto& entry) {
    const Member& member = entry.second;
    for (const Item& item : member.queue) {
      if (item.file == nullptr) used.insert(item.group);
    }
    return member.queue.empty() && member.running.empty() && member.files.empty();
  });
  std::erase_if(groups_, [&](const auto& entry) {
    return entry.second.member_list().is_over && entry.second.is_empty() && !used.contains(&entry.second);
  });
}

void GroupJobQueue::add_sources(Scheduler::SourcesByContext& all_sources) {
  if (!finalizing_.empty()) all_sources[finalize_context].push_back(this);
  for (const auto& [context, member] : members_) {
    if (!member.queue.empty()) all_sources[context].push_back(this);
  }
}

std::optional<Work> GroupJobQueue::take(ContextId context, CrewId crew) {
  if (context == finalize_context) {
    for (auto& [id, finalizing] : finalizing_) {
      if (finalizing.file->crew != crew) continue;
      if (std::exchange(finalizing.is_running, true)) break;
      return Work{.task = FinalizeFile{}, .crew = crew, .assignment = MemberAssignment{id}};
    }
    return std::nullopt;
  }
  const auto found = members_.find(context);
  if (found == members_.end() || found->second.queue.empty()) return std::nullopt;
  Member& member = found->second;
  auto& [group_job, group, file] = member.queue.front();
  if (file == nullptr || file->crew != crew || !group->may_write(*file)) return std::nullopt;
  const auto* begin = std::get_if<Begin>(&group_job.call);
  Work work{.participants = {context},
            .task = group_job.call,
            .senders = group_job.senders,
            .failure = group_job.failure,
            .size_bytes = group_job.sizes.written_bytes,
            .round_bytes = group_job.sizes.round_bytes,
            .crew = crew,
            .sequence = group_job.sequence,
            .assignment =
                MemberAssignment{file->id, group_job.position.member,
                                 std::exchange(file->header, std::nullopt), group_job.position.has_rejoined,
                                 begin != nullptr && begin->schema && group_job.home_lead != self_}};
  member.running.emplace(*work.sequence, std::move(member.queue.front()));
  member.queue.pop_front();
  has_changes_ = true;
  return work;
}

void GroupJobQueue::finish_job(const Crews::Running& job) {
  has_changes_ = true;
  if (std::holds_alternative<FinalizeFile>(job.work.task)) return finish_finalizing(job);
  const auto [group_job, group, file] = std::move(
      members_.at(job.work.participants.context).running.extract(job.work.sequence.value()).mapped());
  crews_.add_load(file->crew, 0, -job.work.size_bytes);
  const auto* close = std::get_if<Close>(&group_job.call);
  if (close == nullptr) return complete(group_job, job.done.failure, job.done.busy);
  if (group_job.home_lead != self_ && !members_.at(group_job.context).files.contains(close->collection))
    budget_.release({group_job.context}, close->collection);
  group->close(*file, group_job.position.member, !group_job.failure);
  finalize_and_complete(*group, &group_job, job.done);
}

void GroupJobQueue::finish_finalizing(const Crews::Running& job) {
  const FileId id = job.work.assignment.value().file;
  const JobDone& done = job.done;
  Finalizing& finalizing = finalizing_.at(id);
  finalizing.is_running = false;
  last_finalize_ = clock_();
  if (done.has_more && !done.failure) return;
  if (done.failure) {
    actions_.emplace_back(Log{Severity::error, cat("group ", quote(finalizing.group->member_list().name),
                                                   ": ", done.failure->message)});
  }
  finalizing.group->forget(*finalizing.file);
  finalizing_.erase(id);
  std::erase_if(pending_closes_, [&](PendingClose& pending) {
    if (pending.files.erase(id) > 0) keep_first(pending.job_done.failure, done.failure);
    if (pending.files.empty()) actions_.emplace_back(Send{pending.home_lead, ToLead{pending.job_done}});
    return pending.files.empty();
  });
}

std::vector<GroupFileStatus> GroupJobQueue::status() const {
  std::vector<GroupFileStatus> all;
  for (const auto& [id, group] : groups_) group.add_status(all);
  return all;
}

}  // namespace sluice::internal::daemon
