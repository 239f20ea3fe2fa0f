#pragma once

#include <set>

#include "daemon/core/messages/actions.hpp"
#include "daemon/lead/budget.hpp"
#include "daemon/lead/job_queue.hpp"

namespace sluice::internal::daemon {

/// Holds the work of one context that other ranks do: control requests go to the coordinator, and jobs on a
/// group's files go to the group's lead.
///
/// A control request is sent when all earlier work is done, so a fence or a published key guarantees that
/// work. It is sent sooner only if that work is waiting for other members, because they may be waiting for
/// the request.
class RemoteWorkQueue {
 public:
  struct CompletedWork {
    Work work;
    JobDone done{};
  };

  /// The references must outlive the queue.
  RemoteWorkQueue(ContextId context, int home_lead, JobQueue& job_queue, const Budget& budget,
                  Actions& actions)
      : context_(context), home_lead_(home_lead), job_queue_(job_queue), budget_(budget), actions_(actions) {}

  /// Whether the work belongs in this queue. Here and in `add`, `schema` is needed for a Begin.
  [[nodiscard]] bool accepts(const Work& work, const Schema* schema) const;
  void add(Work work, const Schema* schema);
  /// Closes the context's open group files, and tells the groups' leads that it has no further work. If there
  /// is a failure, the waiting control requests are dropped.
  void close_all(const std::optional<Failure>& failure);

  /// Sends the work that may go now. Returns the work that is complete without a reply from a group's lead.
  std::vector<CompletedWork> advance();
  void receive(GroupPlacement placement) { placement_ = std::move(placement); }
  void receive(const AwaitingDefinitions& awaiting);
  CompletedWork receive(const GroupJobDone& done);

  /// Forwards the report if the rank is waiting for the coordinator or for a group's lead. Returns whether it
  /// did.
  bool forward_stall(const StallReport& stall);
  void send_to_coordinator(decltype(CoordinatorRequest::content) content);

  [[nodiscard]] std::int64_t waiting() const {
    return std::ssize(control_requests_) + std::ssize(group_jobs_);
  }
  [[nodiscard]] std::int64_t running() const { return std::ssize(sent_); }
  [[nodiscard]] std::vector<std::string> undefined_files() const;

 private:
  /// Says where a collection's jobs go, or why they cannot be done.
  using Route = std::variant<Failure, MemberPosition>;
  struct Waiting {
    Work work;
    std::string group;
    std::int64_t table_bytes = 0;
  };
  struct Sent {
    Work work;
    int lead = 0;
  };

  void add_group_job(Work work, const std::string& group, std::int64_t table_bytes = 0);
  std::optional<Route> route_of(const Waiting& waiting);
  bool send_group_job(std::vector<CompletedWork>& completed);
  bool send_control_request(std::vector<CompletedWork>& completed);

  ContextId context_;
  int home_lead_;
  JobQueue& job_queue_;
  const Budget& budget_;
  Actions& actions_;

  std::deque<Work> control_requests_;
  std::int64_t last_request_number_ = 0;  ///< The number of the last control request that was sent.
  std::deque<Waiting> group_jobs_;
  std::map<std::int64_t, Sent> sent_;  ///< The key is the work's sequence number.
  /// The group of each collection that has a file. It is updated when a call is added.
  std::map<Id, std::string> open_;
  std::set<std::string> groups_;

  /// The route of each collection that has a file. It is updated when a job is sent.
  std::map<Id, Route> routes_;
  std::map<std::string, MemberPosition> positions_;
  bool is_locating_ = false;
  std::optional<GroupPlacement> placement_;
  /// The file that waits for definitions at each group's lead.
  std::map<int, std::string> awaited_paths_;
};

}  // namespace sluice::internal::daemon
