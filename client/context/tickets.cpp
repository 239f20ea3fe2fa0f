#include "client/context/tickets.hpp"

#include <utility>

namespace sluice::internal::client {

Ticket Tickets::issue() { return *pending_.insert(pending_.end(), ++issued_); }

void Tickets::complete(Ticket ticket, const std::optional<Failure>& failure, bool is_of_output) {
  pending_.erase(ticket);
  if (failure && is_of_output) failed_output_.insert(ticket);
  if (failure && is_of_output && failure->code == Code::exists && !refused_ &&
      !reported_.contains(failure->message))
    refused_ = ticket;
  if (marked_reported_.erase(ticket) == 0 && failure) failed_.emplace(ticket, *failure);
}

bool Tickets::is_pending(Ticket ticket) const {
  if (ticket < 1 || ticket > issued_)
    throw Error(Code::unknown_id, ticket, " is not a ticket of this context");
  return pending_.contains(ticket);
}

void Tickets::cover_output(Ticket ticket) { covering_.insert(ticket); }

std::optional<Failure> Tickets::failure_of(Ticket ticket) const {
  if (const auto covering = covering_.find(ticket); covering != covering_.end()) {
    const auto first = failed_output_.upper_bound(covering == covering_.begin() ? 0 : *std::prev(covering));
    if (first != failed_output_.end() && *first < ticket) ticket = *first;
  }
  const auto found = failed_.find(ticket);
  return found == failed_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Failure> Tickets::report(Ticket ticket) {
  auto failure = failure_of(ticket);
  if (failure) reported_.insert(failure->message);
  return failure;
}

void Tickets::forget(Ticket ticket) {
  if (const auto entry = failed_.extract(ticket)) reported_.erase(entry.mapped().message);
}

std::optional<Failure> Tickets::overlooked_refusal() {
  constexpr int commits_to_look = 3;
  if (!refused_ || ++commits_since_refusal_ <= commits_to_look) return std::nullopt;
  commits_since_refusal_ = 0;
  const Ticket ticket = std::exchange(refused_, std::nullopt).value();
  const auto failure = failure_of(ticket);
  return !failure || reported_.contains(failure->message) ? std::nullopt : report(ticket);
}

std::optional<Failure> Tickets::first_unreported() const {
  for (const auto& [ticket, failure] : failed_) {
    if (!reported_.contains(failure.message)) return failure;
  }
  return std::nullopt;
}

}  // namespace sluice::internal::client
