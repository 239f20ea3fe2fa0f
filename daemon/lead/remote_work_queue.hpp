#pragma once

#include <set>

#include "daemon/core/messages/actions.hpp"
#include "daemon/lead/budget.hpp"
#include "daemon/lead/job_queue.hpp"

namespace sluice::internal::daemon {

/// One context's work that is done away from its home: errands, at the desk, and the work on its groups'
/// files, at their leads. An errand goes when all earlier work is done, so a fence or a key vouches for that
/// work. It goes sooner only if the work is waiting for other members, who may be waiting for the errand.
class RemoteWorkQueue {
 public:
  struct CompletedWork {
    Work work;
    JobDone done{};
  };

  /// All outlive the envoy.
  RemoteWorkQueue(ContextId context, int home_lead, JobQueue& job_queue, const Budget& budget,
                  Actions& actions)
      : context_(context), home_lead_(home_lead), job_queue_(job_queue), budget_(budget), actions_(actions) {}

  /// `schema` is that of a Begin.
  [[nodiscard]] bool accepts(const Work& work, const Schema* schema) const;
  void add(Work work, const Schema* schema);
  /// Closes what is open, and takes leave of the groups. With a failure, the errands are dropped.
  void close_all(const std::optional<Failure>& failure);

  /// Sends what may go. Gives the work that has ended here.
  std::vector<CompletedWork> advance();
  void receive(GroupPlacement placement) { placement_ = std::move(placement); }
  void receive(const AwaitingDefinitions& awaiting);
  CompletedWork receive(const GroupJobDone& done);

  /// Passes it on to whoever is holding things up, if that is the desk or a group's lead. Tells whether it
  /// is.
  bool forward_stall(const StallReport& stall);
  void send_to_coordinator(decltype(CoordinatorRequest::content) content);

  [[nodiscard]] std::int64_t waiting() const {
    return std::ssize(control_requests_) + std::ssize(group_jobs_);
  }
  [[nodiscard]] std::int64_t running() const { return std::ssize(sent_); }
  [[nodiscard]] std::vector<std::string> undefined_files() const;

 private:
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
  std::int64_t last_request_number_ = 0;  ///< That has been sent.
  std::deque<Waiting> group_jobs_;
  std::map<std::int64_t, Sent> sent_;  ///< By place.
  std::map<Id, std::string> open_;  ///< The groups of the collections that have a file, as calls are added.
  std::set<std::string> groups_;

  std::map<Id, Route> routes_;  ///< Of the collections that have a file, as commissions are sent.
  std::map<std::string, MemberPosition> positions_;
  bool is_locating_ = false;
  std::optional<GroupPlacement> placement_;
  std::map<int, std::string> awaited_paths_;  ///< By lead.
};

}  // namespace sluice::internal::daemon
