#pragma once

#include <deque>
#include <map>
#include <set>

#include "client/context/link.hpp"
#include "protocol/arena.hpp"
#include "protocol/messages.hpp"

namespace sluice::client {

using Ticket = std::int64_t;

/// This rank's requests on their way through the daemon: the window, the staging space that they hold, their
/// tickets, and every wait with its deadline.
class Pipeline {
 public:
  Pipeline(Link& link, const Agreement& agreement);

  /// Waits for room in the window. `held` is released when the request is answered.
  void send(Request request, std::vector<Extent> held = {});
  Ticket send_for_ticket(Request request);
  /// A note outside the order of requests.
  void tell(const Note& note);

  /// Waits for staging space. Gives nothing if no answer is due that could free more.
  std::optional<Extent> allocate(std::int64_t size_bytes);
  void release(Extent extent) { arena_.release(extent); }
  /// Takes the page faults of the staging buffer's first bytes now.
  void prepare(std::int64_t size_bytes);

  /// Takes in the replies that have come, and tells whether any was progress.
  bool poll();
  /// Both give the ticket's failure to the caller, which counts as reporting it.
  std::optional<Failure> wait(Ticket ticket, std::string_view activity);
  [[nodiscard]] std::optional<Failure> outcome(Ticket ticket);
  [[nodiscard]] bool is_done(Ticket ticket) const;

  /// Fails the context on this rank. The caller tells the daemon.
  void fail(const Failure& failure) { keep_first(failure_, failure); }
  void require_health() const { raise_if(failure_); }
  /// Waits for the context's end and takes leave. Gives the first failure that has not been reported.
  std::optional<Failure> finish();
  /// Whether `finish` left nothing pending on the channel.
  [[nodiscard]] bool has_parted() const { return has_parted_; }

  Usage& usage() { return usage_; }

 private:
  struct InFlight {
    std::int64_t window_bytes = 0;
    std::vector<Extent> held;
    bool has_ticket = false;
  };

  void enqueue(Request request, InFlight record);
  void take(const Answered& answered);
  template <class Action>
  void on_channel(const Action& action);
  bool take_replies();
  void heed_death();
  void give_up(const Failure& failure);
  /// Returns early if the context ends.
  void wait_until(std::string_view activity, const std::function<bool()>& is_met);

  Link& link_;
  const Agreement& agreement_;
  Arena arena_;
  std::int64_t populated_bytes_ = 0;
  std::deque<InFlight> in_flight_;
  std::int64_t window_used_bytes_ = 0;
  Channel::Backlog backlog_;
  Time next_liveness_check_;

  Ticket issued_ = 0;
  Ticket done_ = 0;
  std::map<Ticket, Failure> failed_;
  std::set<std::string> reported_;  ///< One cause can fail several tickets, and is reported once.

  std::optional<Failure> failure_;  ///< Of the whole context.
  bool has_ended_ = false;          ///< The daemon will answer nothing more.
  bool is_cut_off_ = false;         ///< Nor can it be reached.
  bool has_parted_ = false;
  Usage usage_;
};

}  // namespace sluice::client
