#pragma once

#include <list>

#include "daemon/lead/budget.hpp"
#include "daemon/lead/group_files.hpp"
#include "daemon/lead/scheduler.hpp"

namespace sluice::internal::daemon {

/// Queues the jobs on groups' files that the members' home leads have sent to this lead. Each member has its
/// own queue, and the scheduler serves it like any other context.
class GroupJobQueue final : public WorkSource {
 public:
  /// The scheduler serves the files that are being finalized as if they were a context with this id.
  static constexpr ContextId finalize_context = 0;

  /// The references must outlive the queue.
  GroupJobQueue(int self, Crews& crews, Budget& budget, const Clock& clock, Actions& actions)
      : self_(self), crews_(crews), budget_(budget), clock_(clock), actions_(actions) {}

  void receive(MemberList member_list);
  void receive(GroupJob group_job);
  /// Handles a member's stall. It either restarts the member's deadline, or sends the report back with a
  /// cause.
  void receive(MemberStall message);
  /// Handles the members that have no further work, and tells the home leads which members wait for
  /// definitions.
  void advance();

  /// Registers this queue for each context that may have work for a crew.
  void add_sources(Scheduler::SourcesByContext& all_sources);
  std::optional<Work> take(ContextId context, CrewId crew) override;
  /// Handles a job that all its backs have finished.
  void finish_job(const Crews::Running& job);

  [[nodiscard]] bool is_empty() const { return groups_.empty(); }
  [[nodiscard]] std::vector<GroupFileStatus> status() const;

 private:
  using File = GroupFiles::File;
  struct Item {
    GroupJob group_job;
    GroupFiles* group = nullptr;
    File* file = nullptr;  ///< It is null for a CloseContext.
  };
  struct Member {
    int home_lead = 0;
    std::deque<Item> queue{};
    std::map<std::int64_t, Item> running{};  ///< The key is the job's sequence number.
    /// For each collection, its open file or the reason why the file was refused.
    std::map<Id, std::variant<Failure, File*>> files{};
    /// The path in the last AwaitingDefinitions that its home lead was sent.
    std::string awaited_path{};
  };
  struct Finalizing {
    GroupFiles* group = nullptr;
    File* file = nullptr;
    bool is_running = false;
  };
  /// A Close or a CloseContext that has completed some files. It is answered when they have their final
  /// names.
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
