#pragma once

#include <map>
#include <set>

#include "protocol/base/error.hpp"

namespace sluice::internal::client {
using Ticket = std::int64_t;

/// Tracks which tickets are done, and their failures. A ticket that has succeeded takes no memory.
class Tickets {
 public:
  Ticket issue();
  void complete(Ticket ticket, const std::optional<Failure>& failure, bool is_of_output = false);
  /// Makes this ticket also fail if any output has failed since the last such ticket.
  void cover_output(Ticket ticket);

  /// Throws if the ticket was never issued.
  [[nodiscard]] bool is_pending(Ticket ticket) const;
  [[nodiscard]] std::optional<Failure> failure_of(Ticket ticket) const;
  /// Returns the ticket's failure, and marks it as reported.
  std::optional<Failure> report(Ticket ticket);
  /// The caller has learnt of this ticket's failure in another way.
  void mark_reported(Ticket ticket) { marked_reported_.insert(ticket); }
  /// The caller never saw this ticket, so nobody will ask for its failure again.
  void forget(Ticket ticket);
  [[nodiscard]] std::optional<Failure> first_unreported() const;
  /// Call this at each commit. If an existing file was refused, and the caller has not checked that ticket
  /// within a few commits, it returns that failure.
  std::optional<Failure> overlooked_refusal();

 private:
  Ticket issued_ = 0;
  std::set<Ticket> pending_;
  std::map<Ticket, Failure> failed_;
  std::set<Ticket> failed_output_;
  std::set<Ticket> covering_;
  std::set<Ticket> marked_reported_;
  std::optional<Ticket> refused_;  ///< The first frame that was refused its file, until that is reported.
  int commits_since_refusal_ = 0;
  std::set<std::string> reported_;  ///< One cause can fail several tickets, and is reported once.
};

}  // namespace sluice::internal::client
