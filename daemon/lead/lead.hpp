#pragma once

#include <set>

#include "daemon/actions.hpp"
#include "daemon/front/aligner.hpp"
#include "daemon/lead/budget.hpp"
#include "daemon/lead/read_queue.hpp"
#include "daemon/lead/tally.hpp"
#include "daemon/policy.hpp"

namespace sluice::daemon {

/// The front that decides for all: it admits contexts, numbers their jobs so that every back makes the same
/// collective calls in the same order, and ends a context that has failed.
class Lead {
 public:
  Lead(const Roster& roster, Policy policy, Clock clock, Actions& actions);

  /// Throws the refusal. Otherwise the fronts go into their accept.
  Terms admit(const Enter& enter);
  void receive(ToLead message);
  /// Throws if the daemon takes no more contexts.
  void require_open() const;
  /// Numbers the jobs that there is room for.
  void advance();

 private:
  using Owned = std::pair<std::int32_t, Id>;  ///< A party, and one of its ids.
  struct Account {
    std::string name;
    std::vector<int> fronts;  ///< Those with clients, in the aligner's order.
    std::int64_t round_bytes = 0;
    Aligner aligner;
    bool can_align = true;
    std::map<Owned, Failure> failed{};  ///< Frames that are spoiled, and layouts that cannot be read with.
    std::map<Owned, std::int64_t> frame_bytes{};
    ReadQueue reads{};
    bool is_turn_of_reads = false;
    std::set<int> drained{};
    std::optional<Failure> failure{};
    bool is_ending = false;  ///< Its last job has a number.
    Duration warned{};       ///< The longest stall that has been looked into since its last job.
    std::optional<Time> first_frame{};
    Tally tally{};
  };
  struct Running {
    Party party;
    Task task;
    std::vector<int> fronts{};  ///< Those that asked for it, and await its outcome.
    std::optional<ReadQueue::Search> search{};
    std::size_t backs_left = 0;
    Done done{};  ///< Of all backs together.
  };

  void take(Ready ready);
  void take(const Trouble& trouble);
  void take(Stall stall);
  void take(const Drained& drained);
  void take(Want want);
  void take(Done done);
  void take(Track track);
  void take(const StopRequest& request);

  [[nodiscard]] bool has_room() const;
  bool number_next(ContextId id, Account& context);
  bool number_call(ContextId id, Account& context);
  bool number_read(ContextId id, Account& context);
  [[nodiscard]] JobNumber next_number() const { return oldest_running_ + std::ssize(running_); }
  std::optional<Failure> prepare(Party party, Account& context, const Aligner::Step& step,
                                 const Request& request);
  void start(Account& context, Running job, const std::optional<Failure>& failure);
  void conclude(Running job);
  void conclude_search(Account& context, Running& job);
  void end(ContextId id, Account& context);
  Failure logged(const Account& context, Failure failure);
  void fail(ContextId id, Account& context, const Failure& failure);
  void to_fronts(const std::vector<int>& fronts, const ToFront& message);
  Account* find(ContextId id);

  const Roster& roster_;
  Policy policy_;
  Clock clock_;
  Actions& actions_;
  Budget budget_;
  std::map<ContextId, Account> contexts_;
  ContextId last_served_ = 0;
  std::deque<Running> running_;
  JobNumber oldest_running_ = 0;
  std::optional<std::string> stop_reason_;
  bool has_exited_ = false;
};

}  // namespace sluice::daemon
