#pragma once

#include "client/context/scopes.hpp"

namespace sluice::internal::client {

/// One rank's dealings with other contexts: its groups, and the errands that await the desk's verdict.
class ControlRequests final : public ControlListener {
 public:
  struct Membership {
    std::string group;
    std::vector<std::string> members{};  ///< Once it has formed.
    std::string text{};                  ///< The same, separated by spaces.
  };
  struct Forming {
    Id group = 0;
    Ticket ticket = 0;
  };

  /// All outlive the errands.
  ControlRequests(Link& link, const ContextSetup& setup, Pipeline& pipeline, Scopes& scopes)
      : link_(link), setup_(setup), pipeline_(pipeline), scopes_(scopes) {}

  Forming invite(const std::string& group, std::vector<std::string> members);
  /// Rank 0's answer counts. A rank's nth call for a group gets the outcome of rank 0's nth.
  Forming join(const std::string& group, bool accepts);
  /// Collective. `value` is ignored but on rank 0.
  Ticket send(ControlOperation operation, const std::string& name, std::span<const std::byte> value = {});

  [[nodiscard]] bool contains(Id id) const { return memberships_.contains(id); }
  [[nodiscard]] const Membership& at(Id id) const { return memberships_.at(id); }
  /// What the last look-up found.
  [[nodiscard]] const std::string& found() const { return found_; }

  void take(ControlReply reply) override;
  [[nodiscard]] bool is_held(Ticket ticket) const override;
  [[nodiscard]] std::int64_t number_of(Ticket ticket) const override;

 private:
  struct Pending {
    std::int64_t number = 0;
    Time held_until{};
  };
  struct JoinQueue {
    std::deque<Ticket> tickets;
    std::deque<ControlReply> replies;  ///< That came before this rank's call.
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
