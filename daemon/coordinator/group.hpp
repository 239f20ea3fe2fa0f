#pragma once

#include "daemon/coordinator/notifier.hpp"

namespace sluice::internal::daemon {

/// Tracks one group at the coordinator: who has answered the invitation, who is still a member, and who waits
/// at which fence.
class Group {
 public:
  struct Setup {
    MemberList member_list{};
    int lead = 0;  ///< The home lead of the context that created the group.
    std::string inviter{};
    Duration time_limit{};
    Time time{};
    /// The group is defined in the YAML. Its members join by connecting, may come back later, and go on
    /// without those that never came.
    bool is_configured = false;
  };

  Group(Setup setup, Notifier& notifier, Actions& actions);

  [[nodiscard]] const MemberList& member_list() const { return member_list_; }
  [[nodiscard]] int lead() const { return lead_; }
  [[nodiscard]] bool is_configured() const { return is_configured_; }
  [[nodiscard]] const std::string& inviter() const { return inviter_; }
  [[nodiscard]] std::vector<std::string> names() const;
  /// Returns null if no member has this name.
  [[nodiscard]] const MemberEntry* find(const std::string& name) const;
  /// Returns the context's index if it is a member, or was one until it was lost.
  [[nodiscard]] std::optional<std::int32_t> index_of(ContextId context) const;

  /// These two answer the invitation. They return false if no place is open under that name.
  bool accept(ContextId context);
  bool decline(const std::string& name);
  /// Makes the context the member with this index, in place of any earlier context.
  void assign_member(std::int32_t member, ContextId context);
  /// Answers the request once the group has formed, or has failed to form.
  void await_forming(ContextId context, std::int64_t request_number);
  /// Adds the member to its next fence. Throws if it has too many fences waiting.
  void fence(std::int32_t member, std::int64_t request_number);
  /// Logs which members a fence is waiting for, and fails the request if its time has run out.
  void handle_overdue(ContextId context, const RequestOverdue& overdue);
  void leave(std::int32_t member);
  /// Marks a member whose context has failed, and tells the other members.
  void lose(std::int32_t member, const std::string& reason);
  /// Records that a lost member has no more work under way.
  void release(std::int32_t member);
  /// Ends the group, and fails the waiting requests with `cause`. `source` is the context that asked for it,
  /// if any.
  void dissolve(const std::string& source, const Failure& cause);
  /// Stops waiting for the members that have not answered. A group from the YAML goes on without them, and
  /// any other group is dissolved.
  void stop_waiting();
  void advance(Time time);

  [[nodiscard]] GroupStatus status() const;

 private:
  struct Waiter {
    ContextId context = 0;
    std::int64_t request_number = 0;
    std::int64_t fence = 0;  ///< The fence's number in the group, counting from 1.
  };

  [[nodiscard]] std::vector<std::string> names_of(const std::function<bool(std::size_t)>& is_selected) const;
  [[nodiscard]] std::vector<std::string> laggards(std::int64_t fence) const;
  void notify_members(const Event& event);
  void end_forming(const std::optional<Failure>& failure);
  void answer_fences();
  void note_change();
  void log(Severity severity, const std::string& text);

  MemberList member_list_;
  int lead_;
  std::string inviter_;
  Duration time_limit_;
  Time deadline_;
  bool is_configured_;
  Notifier& notifier_;
  Actions& actions_;
  bool has_formed_ = false;
  bool is_forming_ = true;
  std::optional<Failure> forming_failure_;
  std::vector<std::int64_t> fences_;  ///< The number of fences that each member has called.
  std::int64_t passed_fences_ = 0;
  std::vector<Waiter> forming_;
  std::vector<Waiter> fencing_;
};

}  // namespace sluice::internal::daemon
