#pragma once

#include "daemon/coordinator/notifier.hpp"

namespace sluice::internal::daemon {

/// One group at the desk: who has answered, who is still there, and who waits at which fence.
class Group {
 public:
  struct Setup {
    MemberList member_list{};
    int lead = 0;  ///< The inviter's.
    std::string inviter{};
    Duration time_limit{};
    Time time{};
    /// By the YAML. Its members join by connecting, may come back, and go on without those that never came.
    bool is_configured = false;
  };

  Group(Setup setup, Notifier& notifier, Actions& actions);

  [[nodiscard]] const MemberList& member_list() const { return member_list_; }
  [[nodiscard]] int lead() const { return lead_; }
  [[nodiscard]] bool is_configured() const { return is_configured_; }
  [[nodiscard]] const std::string& inviter() const { return inviter_; }
  [[nodiscard]] std::vector<std::string> names() const;
  /// Null if the name is not among the members'.
  [[nodiscard]] const MemberEntry* find(const std::string& name) const;
  /// Its index, if the context is a member, or was one until it was lost.
  [[nodiscard]] std::optional<std::int32_t> index_of(ContextId context) const;

  /// Both tell whether the place of that name was open.
  bool accept(ContextId context);
  bool decline(const std::string& name);
  void assign_member(std::int32_t member, ContextId context);
  /// The errand gets its verdict once all have answered.
  void await_forming(ContextId context, std::int64_t request_number);
  /// Throws if there are too many.
  void fence(std::int32_t member, std::int64_t request_number);
  void handle_overdue(ContextId context, const RequestOverdue& overdue);
  void leave(std::int32_t member);
  void lose(std::int32_t member, const std::string& reason);
  /// A lost member has no more work under way.
  void release(std::int32_t member);
  void dissolve(const std::string& source, const Failure& cause);
  /// Those that have not answered never will.
  void stop_waiting();
  void advance(Time time);

  [[nodiscard]] GroupStatus status() const;

 private:
  struct Waiter {
    ContextId context = 0;
    std::int64_t request_number = 0;
    std::int64_t fence = 0;  ///< Which of the group's, counting from 1.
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
  std::vector<std::int64_t> fences_;  ///< How many each member has made.
  std::int64_t passed_fences_ = 0;
  std::vector<Waiter> forming_;
  std::vector<Waiter> fencing_;
};

}  // namespace sluice::internal::daemon
