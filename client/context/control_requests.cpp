#include "client/context/control_requests.hpp"

#include <algorithm>

#include "protocol/base/limits.hpp"

namespace sluice::internal::client {

void ControlRequests::require_daemon() const {
  pipeline_.throw_if_failed();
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
  ControlRequest request{last_number_ + 1, std::move(operation), name, {}, setup_.timeout};
  check_control_request(request);
  // The coordinator refuses a value that is too long, so that all ranks get the error.
  if (setup_.rank == 0) {
    value = value.first(std::min<std::size_t>(value.size(), limits::value_bytes + 1));
    request.value.assign(value.begin(), value.end());
  }
  Duration held{};
  if (std::holds_alternative<Invite>(request.operation)) held = setup_.timeout;
  if (const auto* lookup = std::get_if<Lookup>(&request.operation)) held = lookup->wait_for;
  const Ticket ticket = pipeline_.tickets().issue();
  if (std::holds_alternative<Lookup>(request.operation)) lookup_ = ticket;
  pending_[ticket] = {++last_number_, link_.time() + held};
  scopes_.stager(Scope::context).send(std::move(request));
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
  const ControlRequest request{0, Join{accepts}, group, {}, setup_.timeout};
  check_control_request(request);
  if (std::ssize(pending_) >= limits::control_requests)
    throw Error(Code::limit, "too many fences and joins are waiting: the limit is ",
                limits::control_requests);
  const Forming forming{id_of(group), pipeline_.tickets().issue()};
  JoinQueue& queue = joins_[group];
  if (queue.replies.empty()) {
    queue.tickets.push_back(forming.ticket);
    pending_[forming.ticket] = {0, link_.time() + setup_.timeout};
  } else {
    complete(forming.ticket, std::move(queue.replies.front()));
    queue.replies.pop_front();
  }
  if (setup_.rank == 0) pipeline_.send_message(request);
  return forming;
}

void ControlRequests::complete(Ticket ticket, ControlReply reply) {
  pending_.erase(ticket);
  if (!reply.members.empty()) {
    memberships_.at(id_of(reply.name)) = {reply.name, reply.members, internal::join(reply.members, " ")};
  }
  if (ticket == lookup_) found_.assign(reinterpret_cast<const char*>(reply.value.data()), reply.value.size());
  pipeline_.tickets().complete(ticket, reply.failure);
}

void ControlRequests::take(ControlReply reply) {
  if (reply.control_request != 0) {
    const auto found = std::ranges::find(pending_, reply.control_request,
                                         [](const auto& entry) { return entry.second.number; });
    if (found == pending_.end())
      throw Error(Code::internal, "it answered a control request that was never sent");
    return complete(found->first, std::move(reply));
  }
  JoinQueue& queue = joins_[reply.name];
  if (queue.tickets.empty()) {
    // The queue is limited, because a rank that leaves the joining to rank 0 never takes these replies.
    if (queue.replies.size() == 16) queue.replies.pop_front();
    return queue.replies.push_back(std::move(reply));
  }
  complete(queue.tickets.front(), std::move(reply));
  queue.tickets.pop_front();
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
