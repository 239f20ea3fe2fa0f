#include "client/context/errands.hpp"

#include <algorithm>

#include "protocol/limits.hpp"

namespace sluice::client {

void Errands::require_daemon() const {
  pipeline_.require_health();
  if (agreement_.is_attached)
    throw Error(Code::invalid, "an attached context has no daemon, and so no groups and no other contexts");
}

Id Errands::id_of(const std::string& group) {
  for (const auto& [id, membership] : memberships_) {
    if (membership.group == group) return id;
  }
  return memberships_.emplace(scopes_.new_local_id(), Membership{group}).first->first;
}

Ticket Errands::send(Purpose purpose, const std::string& name, std::span<const std::byte> value) {
  require_daemon();
  Errand errand{last_number_ + 1, std::move(purpose), name, {}, agreement_.timeout};
  check_errand(errand);
  // The desk refuses a value that is too long, so that all ranks get the error.
  if (agreement_.rank == 0) {
    value = value.first(std::min<std::size_t>(value.size(), limits::value_bytes + 1));
    errand.value.assign(value.begin(), value.end());
  }
  Duration held{};
  if (std::holds_alternative<Invite>(errand.purpose)) held = agreement_.timeout;
  if (const auto* lookup = std::get_if<Lookup>(&errand.purpose)) held = lookup->wait_for;
  const Ticket ticket = pipeline_.tickets().issue();
  if (std::holds_alternative<Lookup>(errand.purpose)) lookup_ = ticket;
  pending_[ticket] = {++last_number_, link_.time() + held};
  scopes_.stager(Scope::context).send({.call = std::move(errand)});
  return ticket;
}

Errands::Forming Errands::invite(const std::string& group, std::vector<std::string> members) {
  require_daemon();
  if (std::ranges::count(members, agreement_.name) == 0) {
    throw Error(Code::invalid, "the members, which are separated by spaces, must include this context, ",
                quote(agreement_.name));
  }
  const Ticket ticket = send(Invite{std::move(members)}, group);
  return {id_of(group), ticket};
}

Errands::Forming Errands::join(const std::string& group, bool accepts) {
  require_daemon();
  const Errand errand{0, Join{accepts}, group, {}, agreement_.timeout};
  check_errand(errand);
  if (std::ssize(pending_) >= limits::errands)
    throw Error(Code::limit, "too many fences and joins are waiting: the limit is ", limits::errands);
  const Forming forming{id_of(group), pipeline_.tickets().issue()};
  Answers& answers = joins_[group];
  if (answers.verdicts.empty()) {
    answers.tickets.push_back(forming.ticket);
    pending_[forming.ticket] = {0, link_.time() + agreement_.timeout};
  } else {
    complete(forming.ticket, std::move(answers.verdicts.front()));
    answers.verdicts.pop_front();
  }
  if (agreement_.rank == 0) pipeline_.tell(errand);
  return forming;
}

void Errands::complete(Ticket ticket, Verdict verdict) {
  pending_.erase(ticket);
  if (!verdict.members.empty()) {
    memberships_.at(id_of(verdict.name)) = {verdict.name, verdict.members,
                                            protocol::join(verdict.members, " ")};
  }
  if (ticket == lookup_)
    found_.assign(reinterpret_cast<const char*>(verdict.value.data()), verdict.value.size());
  pipeline_.tickets().complete(ticket, verdict.failure);
}

void Errands::take(Verdict verdict) {
  if (verdict.errand != 0) {
    const auto found =
        std::ranges::find(pending_, verdict.errand, [](const auto& entry) { return entry.second.number; });
    if (found == pending_.end()) throw Error(Code::internal, "it answered an errand that was never sent");
    return complete(found->first, std::move(verdict));
  }
  Answers& answers = joins_[verdict.name];
  if (answers.tickets.empty()) {
    // A rank that leaves the joining to rank 0 never asks for them.
    if (answers.verdicts.size() == 16) answers.verdicts.pop_front();
    return answers.verdicts.push_back(std::move(verdict));
  }
  complete(answers.tickets.front(), std::move(verdict));
  answers.tickets.pop_front();
}

bool Errands::is_held(Ticket ticket) const {
  const auto found = pending_.find(ticket);
  return found != pending_.end() && link_.time() < found->second.held_until;
}

std::int64_t Errands::number_of(Ticket ticket) const {
  const auto found = pending_.find(ticket);
  return found == pending_.end() ? 0 : found->second.number;
}

}  // namespace sluice::client
