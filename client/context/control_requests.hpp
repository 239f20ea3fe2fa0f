#pragma once

#include "client/context/scopes.hpp"

namespace sluice::internal::client {

/// Tracks one rank's groups, and its control requests that are waiting for the coordinator's reply.
class ControlRequests final : public ControlListener {
 public:
  /// What this rank knows about one of its groups.
  struct Membership {
    std::string group;
    std::vector<std::string> members{};  ///< It is empty until the group has formed.
    std::string text{};                  ///< The members, separated by spaces.
  };
  /// A group's id, and the ticket that is done when the group has formed.
  struct Forming {
    Id group = 0;
    Ticket ticket = 0;
  };

  /// All arguments must outlive this object.
  ControlRequests(Link& link, const ContextSetup& setup, Pipeline& pipeline, Scopes& scopes)
      : link_(link), setup_(setup), pipeline_(pipeline), scopes_(scopes) {}

  Forming invite(const std::string& group, std::vector<std::string> members);
  /// Only rank 0's answer is used. A rank's nth call for a group gets the outcome of rank 0's nth call.
  Forming join(const std::string& group, bool accepts);
  /// Sends a request. It is collective, and only rank 0's `value` is used.
  Ticket send(ControlOperation operation, const std::string& name, std::span<const std::byte> value = {});

  [[nodiscard]] bool contains(Id id) const { return memberships_.contains(id); }
  [[nodiscard]] const Membership& at(Id id) const { return memberships_.at(id); }
  /// Returns the value that the last look-up found.
  [[nodiscard]] const std::string& found() const { return found_; }

  void take(ControlReply reply) override;
  [[nodiscard]] bool is_held(Ticket ticket) const override;
  [[nodiscard]] std::int64_t number_of(Ticket ticket) const override;

 private:
  struct Pending {
    std::int64_t number = 0;
    Time held_until{};
  };
  /// Matches this rank's joins of one group with the replies to rank 0's joins.
  struct JoinQueue {
    std::deque<Ticket> tickets;
    std::deque<ControlReply> replies;  ///< The replies that arrived before this rank's call.
  };

  void require_daemon() const;
  Id id_of(const std::string& group);
  void complete(Ticket ticket, ControlReply reply);

  Link& link_;
  const ContextSetup& setup_;
  Pipeline& pipeline_;
  Scopes& scopes_;
  std::map<Id, Membership> memberships_;
  std::map<Ticket, Pending> pending_;
  std::map<std::string, JoinQueue> joins_;
  std::int64_t last_number_ = 0;
  Ticket lookup_ = 0;
  std::string found_;
};

}  // namespace sluice::internal::client
