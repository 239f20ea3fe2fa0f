#pragma once

#include <list>

#include "daemon/lead/budget.hpp"
#include "daemon/lead/group_files.hpp"
#include "daemon/lead/scheduler.hpp"

namespace sluice::internal::daemon {

/// The work on groups' files that the members' homes have commissioned from this lead. Each member has a
/// queue of its own, and takes its turns at the crews like any context.
class GroupJobQueue final : public WorkSource {
 public:
  /// In the place of a context: the turn of the files that are being sealed.
  static constexpr ContextId finalize_context = 0;

  /// All outlive the commissions.
  GroupJobQueue(int self, Crews& crews, Budget& budget, const Clock& clock, Actions& actions)
      : self_(self), crews_(crews), budget_(budget), clock_(clock), actions_(actions) {}

  void receive(MemberList member_list);
  void receive(GroupJob group_job);
  void receive(MemberStall message);
  void advance();

  /// Adds those that may have work for a crew.
  void add_sources(Scheduler::SourcesByContext& all_sources);
  std::optional<Work> take(ContextId context, CrewId crew) override;
  void finish_job(const Crews::Running& job);

  [[nodiscard]] bool is_empty() const { return groups_.empty(); }
  [[nodiscard]] std::vector<GroupFileStatus> status() const;

 private:
  using File = GroupFiles::File;
  struct Item {
    GroupJob group_job;
    GroupFiles* group = nullptr;
    File* file = nullptr;  ///< Null for a CloseContext.
  };
  struct Member {
    int home_lead = 0;
    std::deque<Item> queue{};
    std::map<std::int64_t, Item> running{};  ///< By place.
    std::map<Id, std::variant<Failure, File*>> files{};
    std::string awaited_path{};  ///< As its home was last told.
  };
  struct Finalizing {
    GroupFiles* group = nullptr;
    File* file = nullptr;
    bool is_running = false;
  };
  /// A Close or a CloseContext is fulfilled when the files that it has completed have their names.
  struct PendingClose {
    int home_lead = 0;
    GroupJobDone job_done;
    std::set<FileId> files;
  };

  void complete(const GroupJob& group_job, const std::optional<Failure>& failure = {}, Duration busy = {});
  void begin_file(Member& member, const GroupJob& group_job);
  void finalize_and_complete(GroupFiles& group, const GroupJob* cause, const JobDone& done);
  void advance(ContextId context, Member& member);
  void finish_finalizing(const Crews::Running& job);

  int self_;
  Crews& crews_;
  Budget& budget_;
  const Clock& clock_;
  Actions& actions_;
  std::map<GroupId, GroupFiles> groups_;
  std::map<ContextId, Member> members_;
  FileId last_file_ = 0;
  std::map<FileId, Finalizing> finalizing_;
  std::list<PendingClose> pending_closes_;
  Time last_finalize_;
  bool has_changes_ = false;
};

}  // namespace sluice::internal::daemon
