#include "client/context/tickets.hpp"

namespace sluice::client {

Ticket Tickets::issue() { return *pending_.insert(pending_.end(), ++issued_); }

void Tickets::complete(Ticket ticket, const std::optional<Failure>& failure) {
  pending_.erase(ticket);
  if (excused_.erase(ticket) == 0 && failure) failed_.emplace(ticket, *failure);
}

bool Tickets::is_pending(Ticket ticket) const {
  if (ticket < 1 || ticket > issued_)
    throw Error(Code::unknown_id, ticket, " is not a ticket of this context");
  return pending_.contains(ticket);
}

std::optional<Failure> Tickets::report(Ticket ticket) {
  const auto found = failed_.find(ticket);
  if (found == failed_.end()) return std::nullopt;
  reported_.insert(found->second.message);
  return found->second;
}

std::optional<Failure> Tickets::first_unreported() const {
  for (const auto& [ticket, failure] : failed_) {
    if (!reported_.contains(failure.message)) return failure;
  }
  return std::nullopt;
}

}  // namespace sluice::client
