#pragma once

#include <set>

#include "daemon/actions.hpp"
#include "daemon/front/aligner.hpp"
#include "daemon/lead/budget.hpp"
#include "daemon/lead/tally.hpp"

namespace sluice::daemon {

/// The front that decides for all: it admits contexts, numbers their jobs so that every back makes the same
/// collective calls in the same order, and ends a context that has failed.
class Lead {
 public:
  Lead(const Roster& roster, std::int64_t memory_bytes, bool tracing, Clock clock, Actions& actions);

  /// Throws the refusal. Otherwise the fronts go into their accept.
  Terms admit(const Enter& enter);
  void receive(ToLead message);
  /// Throws if the daemon takes no more contexts.
  void require_open() const;
  /// Numbers the jobs that there is room for.
  void advance();

 private:
  struct Served {
    std::string name;
    std::vector<int> fronts;  ///< Those with clients, in the aligner's order.
    std::int64_t round_bytes = 0;
    Aligner aligner;
    bool can_align = true;
    std::map<Id, Failure> spoiled{};
    std::map<Id, std::int64_t> frame_bytes{};
    std::set<int> drained{};
    std::optional<Failure> failure{};
    bool is_ending = false;  ///< Its last job has a number.
    Duration warned{};       ///< The longest stall that has been looked into since its last job.
    std::optional<Time> first_frame{};
    Tally tally{};
  };
  struct Running {
    ContextId context = 0;
    Call call;
    bool is_requested = true;  ///< False for the Goodbye of a failed context.
    std::size_t backs_left = 0;
    std::optional<Failure> failure{};
    Duration busy{};
  };

  void take(Ready ready);
  void take(const Trouble& trouble);
  void take(Stall stall);
  void take(const Drained& drained);
  void take(const Done& done);
  void take(Track track);
  void take(const StopRequest& request);

  [[nodiscard]] bool has_room() const;
  bool number_next(ContextId id, Served& context);
  std::optional<Failure> prepare(ContextId id, Served& context, const Aligner::Step& step,
                                 const Request& request);
  void start(ContextId id, Served& context, Running job, const std::optional<Failure>& failure);
  void conclude(const Running& job);
  void fail(ContextId id, Served& context, const Failure& failure);
  void to_fronts(const std::vector<int>& fronts, const ToFront& message);
  Served* find(ContextId id);

  const Roster& roster_;
  bool tracing_;
  Clock clock_;
  Actions& actions_;
  Budget budget_;
  std::map<ContextId, Served> contexts_;
  ContextId last_served_ = 0;
  std::deque<Running> running_;
  JobNumber oldest_running_ = 0;
  std::optional<std::string> stop_reason_;
  bool has_exited_ = false;
};

}  // namespace sluice::daemon
