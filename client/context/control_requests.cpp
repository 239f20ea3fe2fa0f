#include "client/context/control_requests.hpp"

#include <algorithm>

#include "protocol/base/limits.hpp"

namespace sluice::internal::client {

void ControlRequests::require_daemon() const {
  pipeline_.require_health();
  if (setup_.is_attached)
    throw Error(Code::invalid, "an attached context has no daemon, and so no groups and no other contexts");
}

Id ControlRequests::id_of(const std::string& group) {
  for (const auto& [id, membership] : memberships_) {
    if (membership.group == group) return id;
  }
  return memberships_.emplace(scopes_.new_local_id(), Membership{group}).first->first;
}

Ticket ControlRequests::send(ControlOperation operation, const std::string& name,
                             std::span<const std::byte> value) {
  require_daemon();
  ControlRequest control_request{last_number_ + 1, std::move(operation), name, {}, setup_.timeout};
  check_control_request(control_request);
  // The desk refuses a value that is too long, so that all ranks get the error.
  if (setup_.rank == 0) {
    value = value.first(std::min<std::size_t>(value.size(), limits::value_bytes + 1));
    control_request.value.assign(value.begin(), value.end());
  }
  Duration held{};
  if (std::holds_alternative<Invite>(control_request.operation)) held = setup_.timeout;
  if (const auto* lookup = std::get_if<Lookup>(&control_request.operation)) held = lookup->wait_for;
  const Ticket ticket = pipeline_.tickets().issue();
  if (std::holds_alternative<Lookup>(control_request.operation)) lookup_ = ticket;
  pending_[ticket] = {++last_number_, link_.time() + held};
  scopes_.stager(Scope::context).send(std::move(control_request));
  return ticket;
}

ControlRequests::Forming ControlRequests::invite(const std::string& group, std::vector<std::string> members) {
  require_daemon();
  if (std::ranges::count(members, setup_.name) == 0) {
    throw Error(Code::invalid, "the members, which are separated by spaces, must include this context, ",
                quote(setup_.name));
  }
  const Ticket ticket = send(Invite{std::move(members)}, group);
  return {id_of(group), ticket};
}

ControlRequests::Forming ControlRequests::join(const std::string& group, bool accepts) {
  require_daemon();
  const ControlRequest control_request{0, Join{accepts}, group, {}, setup_.timeout};
  check_control_request(control_request);
  if (std::ssize(pending_) >= limits::control_requests)
    throw Error(Code::limit, "too many fences and joins are waiting: the limit is ",
                limits::control_requests);
  const Forming forming{id_of(group), pipeline_.tickets().issue()};
  Answers& answers = joins_[group];
  if (answers.control_replies.empty()) {
    answers.tickets.push_back(forming.ticket);
    pending_[forming.ticket] = {0, link_.time() + setup_.timeout};
  } else {
    complete(forming.ticket, std::move(answers.control_replies.front()));
    answers.control_replies.pop_front();
  }
  if (setup_.rank == 0) pipeline_.tell(control_request);
  return forming;
}

void ControlRequests::complete(Ticket ticket, ControlReply control_reply) {
  pending_.erase(ticket);
  if (!control_reply.members.empty()) {
    memberships_.at(id_of(control_reply.name)) = {control_reply.name, control_reply.members,
                                                  internal::join(control_reply.members, " ")};
  }
  if (ticket == lookup_)
    found_.assign(reinterpret_cast<const char*>(control_reply.value.data()), control_reply.value.size());
  pipeline_.tickets().complete(ticket, control_reply.failure);
}

void ControlRequests::take(ControlReply control_reply) {
  if (control_reply.control_request != 0) {
    const auto found = std::ranges::find(pending_, control_reply.control_request,
                                         [](const auto& entry) { return entry.second.number; });
    if (found == pending_.end())
      throw Error(Code::internal, "it answered a control request that was never sent");
    return complete(found->first, std::move(control_reply));
  }
  Answers& answers = joins_[control_reply.name];
  if (answers.tickets.empty()) {
    // A rank that leaves the joining to rank 0 never asks for them.
    if (answers.control_replies.size() == 16) answers.control_replies.pop_front();
    return answers.control_replies.push_back(std::move(control_reply));
  }
  complete(answers.tickets.front(), std::move(control_reply));
  answers.tickets.pop_front();
}

bool ControlRequests::is_held(Ticket ticket) const {
  const auto found = pending_.find(ticket);
  return found != pending_.end() && link_.time() < found->second.held_until;
}

std::int64_t ControlRequests::number_of(Ticket ticket) const {
  const auto found = pending_.find(ticket);
  return found == pending_.end() ? 0 : found->second.number;
}

}  // namespace sluice::internal::client
