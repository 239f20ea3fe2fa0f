#include "daemon/lead/commissions.hpp"

#include <algorithm>
#include <utility>

namespace sluice::daemon {

void Commissions::fulfil(const Commission& commission, const std::optional<Failure>& failure, Duration busy) {
  actions_.emplace_back(
      Send{commission.home, ToLead{Fulfilled{commission.context, commission.place, failure, busy}}});
}

void Commissions::receive(Roll roll) {
  GroupFiles& group = groups_.try_emplace(roll.group, crews_, actions_).first->second;
  group.update(std::move(roll));
  seal_and_fulfil(group, nullptr, {});
  has_news_ = true;
}

void Commissions::begin_file(Member& member, const Commission& commission) {
  const auto& begin = std::get<Begin>(commission.call);
  const auto group = groups_.find(commission.position.group);
  const auto failure = attempt([&] {
    if (group == groups_.end()) throw Error(Code::out_of_order, "its group has been dissolved");
    if (commission.home != self_)
      budget_.add_layout({commission.context}, begin.collection, commission.sizes.table_bytes);
  });
  if (failure) {
    member.files[begin.collection] =
        Failure{failure->code, cat("file ", quote(begin.path), ": ", failure->message)};
  } else {
    member.files[begin.collection] = &group->second.begin(commission.position.member, begin, ++last_file_);
  }
}

void Commissions::receive(Commission commission) {
  has_news_ = true;
  Member& member = members_.try_emplace(commission.context, Member{commission.home}).first->second;
  const auto found = groups_.find(commission.position.group);
  GroupFiles* group = found != groups_.end() ? &found->second : nullptr;
  const Call& call = commission.call;
  const auto collection = collection_of(call);
  if (!collection) {
    const auto* declare = std::get_if<Declare>(&call);
    if (group != nullptr && declare == nullptr) return member.queue.push_back({std::move(commission), group});
    if (group != nullptr) group->declare(commission.position.member, *declare);
    return fulfil(commission);
  }
  if (!member.files.contains(*collection)) begin_file(member, commission);
  const auto route = member.files.at(*collection);
  if (std::holds_alternative<Close>(call)) member.files.erase(*collection);
  if (const auto* refusal = std::get_if<Failure>(&route))
    return fulfil(commission, has_ticket(call) ? std::optional(*refusal) : std::nullopt);
  File* file = std::get<File*>(route);
  crews_.add_load(file->crew, 0, commission.sizes.written_bytes);
  member.queue.push_back({std::move(commission), group, file});
}

void Commissions::receive(Appeal appeal) {
  Stall& stall = appeal.stall;
  const ContextId context = stall.asker.context;
  const auto found = members_.find(context);
  const Item* next =
      found == members_.end() || found->second.queue.empty() ? nullptr : &found->second.queue.front();
  const bool is_gated =
      next != nullptr && next->file != nullptr && next->file->stage == File::Stage::defining;
  const bool is_sealing = !sealing_.empty() && clock_() - last_seal_ < stall.stalled.waited;
  const bool was_gated = found != members_.end() && !found->second.gate.empty();
  if (is_gated ? stall.stalled.expired : is_sealing || was_gated) {
    if (is_gated) next->group->force(*next->file, "another member has waited for as long as its timeout");
    has_news_ = true;
    actions_.emplace_back(Send{appeal.home, ToLead{Announcement{context, Reprieve{}}}});
    return;
  }
  stall.cause = is_gated ? cat("the file ", quote(next->file->path), " has yet to be defined by ",
                               some_of(next->group->awaited(*next->file)))
                         : std::string(Stall::busy_backs);
  actions_.emplace_back(Send{appeal.home, ToLead{std::move(stall)}});
}

/// `cause`, if there is one, has ended with `done`.
void Commissions::seal_and_fulfil(GroupFiles& group, const Commission* cause, const Done& done) {
  std::set<FileId> ids;
  for (File* file : group.take_complete()) {
    sealing_[file->id] = {&group, file};
    ids.insert(file->id);
  }
  if (cause == nullptr) return;
  if (ids.empty()) return fulfil(*cause, done.failure, done.busy);
  farewells_.push_back(
      {cause->home, {cause->context, cause->place, done.failure, done.busy}, std::move(ids)});
}

void Commissions::advance(ContextId context, Member& member) {
  while (!member.queue.empty() && member.queue.front().file == nullptr && member.running.empty()) {
    const Item goodbye = std::move(member.queue.front());
    member.queue.pop_front();
    goodbye.group->take_leave(context);
    seal_and_fulfil(*goodbye.group, &goodbye.commission, {});
  }
  std::string gate;
  if (const Item* next = member.queue.empty() ? nullptr : &member.queue.front();
      next != nullptr && next->file != nullptr) {
    if (next->group->roll().members[next->commission.position.member].standing == Standing::lost)
      next->group->force(*next->file, "a member that is lost has frames for it");
    if (next->file->stage == File::Stage::defining) gate = next->file->path;
  }
  if (std::exchange(member.gate, gate) != gate)
    actions_.emplace_back(Send{member.home, ToLead{Gated{context, self_, gate}}});
}

void Commissions::advance() {
  if (!std::exchange(has_news_, false)) return;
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
    return entry.second.roll().is_over && entry.second.is_empty() && !used.contains(&entry.second);
  });
}

void Commissions::add_turns(std::set<ContextId>& turns) const {
  if (!sealing_.empty()) turns.insert(seals);
  for (const auto& [context, member] : members_) {
    if (!member.queue.empty()) turns.insert(context);
  }
}

std::optional<Work> Commissions::take(ContextId turn, CrewId crew) {
  if (turn == seals) {
    for (auto& [id, sealing] : sealing_) {
      if (sealing.file->crew != crew) continue;
      if (std::exchange(sealing.is_running, true)) break;
      return Work{.task = Seal{}, .crew = crew, .assignment = Assignment{id}};
    }
    return std::nullopt;
  }
  const auto found = members_.find(turn);
  if (found == members_.end() || found->second.queue.empty()) return std::nullopt;
  Member& member = found->second;
  auto& [commission, group, file] = member.queue.front();
  if (file == nullptr || file->crew != crew || !group->may_write(*file)) return std::nullopt;
  const auto* begin = std::get_if<Begin>(&commission.call);
  Work work{.party = {turn},
            .task = commission.call,
            .senders = commission.senders,
            .failure = commission.failure,
            .size_bytes = commission.sizes.written_bytes,
            .crew = crew,
            .place = commission.place,
            .assignment = Assignment{file->id, commission.position.member,
                                     std::exchange(file->header, std::nullopt), commission.position.is_back},
            .round_bytes = commission.sizes.round_bytes,
            .wants_tables = begin != nullptr && begin->schema && commission.home != self_};
  member.running.emplace(*work.place, std::move(member.queue.front()));
  member.queue.pop_front();
  has_news_ = true;
  return work;
}

void Commissions::conclude(const Crews::Running& job) {
  has_news_ = true;
  if (std::holds_alternative<Seal>(job.work.task)) return conclude_seal(job);
  const auto [commission, group, file] =
      std::move(members_.at(job.work.party.context).running.extract(job.work.place.value()).mapped());
  crews_.add_load(file->crew, 0, -job.work.size_bytes);
  const auto* close = std::get_if<Close>(&commission.call);
  if (close == nullptr) return fulfil(commission, job.done.failure, job.done.busy);
  if (commission.home != self_ && !members_.at(commission.context).files.contains(close->collection))
    budget_.release({commission.context}, close->collection);
  group->close(*file, commission.position.member, !commission.failure);
  seal_and_fulfil(*group, &commission, job.done);
}

void Commissions::conclude_seal(const Crews::Running& job) {
  const FileId id = job.work.assignment.value().file;
  const Done& done = job.done;
  Sealing& sealing = sealing_.at(id);
  sealing.is_running = false;
  last_seal_ = clock_();
  if (done.has_more && !done.failure) return;
  if (done.failure) {
    actions_.emplace_back(
        Log{Severity::error, cat("group ", quote(sealing.group->roll().name), ": ", done.failure->message)});
  }
  sealing.group->forget(*sealing.file);
  sealing_.erase(id);
  std::erase_if(farewells_, [&](Farewell& farewell) {
    if (farewell.files.erase(id) > 0) keep_first(farewell.fulfilled.failure, done.failure);
    if (farewell.files.empty()) actions_.emplace_back(Send{farewell.home, ToLead{farewell.fulfilled}});
    return farewell.files.empty();
  });
}

std::vector<GroupFileFacts> Commissions::facts() const {
  std::vector<GroupFileFacts> all;
  for (const auto& [id, group] : groups_) group.add_facts(all);
  return all;
}

}  // namespace sluice::daemon
