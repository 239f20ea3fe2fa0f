#pragma once

#include <deque>

#include "client/context/events.hpp"
#include "client/context/link.hpp"
#include "client/context/tickets.hpp"
#include "protocol/base/arena.hpp"
#include "protocol/wire/messages.hpp"

namespace sluice::internal::client {

class ControlRequests;

/// The reads that are under way. They take staging space too, and every wait attends to them.
class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  /// Only queues it.
  virtual void take(ReadReply reply) = 0;
  /// Copies what has landed into the model's arrays, which frees rooms and completes tickets.
  virtual void deliver() = 0;
  /// Gives the daemon what rooms there is space for, and first to the read of this ticket, if it is one.
  virtual void offer_buffers(std::optional<Ticket> awaited) = 0;
  /// Whether any room will come back, whatever files appear.
  [[nodiscard]] virtual bool has_buffers_due() const = 0;
  /// Whether the ticket's read is waiting for its file, as it was asked to.
  [[nodiscard]] virtual bool is_held(Ticket ticket) const = 0;
};

/// This rank's requests on their way through the daemon: the window, the staging space that they hold, their
/// tickets, and every wait with its deadline.
class Pipeline {
 public:
  /// `compact` moves the round that has not been sent to the start of the staging buffer.
  Pipeline(Link& link, const ContextSetup& setup, Reader& reader, ControlRequests& control_requests,
           std::function<void()> compact);

  /// Waits for room in the window. `held` is released when the request is answered.
  void send(Request request, std::vector<Extent> held = {});
  Ticket send_for_ticket(Request request);
  /// A note outside the order of requests.
  void tell(const ClientMessage& note);
  /// Waits to be told.
  std::string ask(StatusRequest question, std::string_view activity);
  void await_answers();

  /// Waits for staging space. Gives nothing if no answer is due that could free more.
  std::optional<Extent> allocate(std::int64_t size_bytes);
  /// Space that is free now. With `must_succeed`, the buffer is compacted if nothing else would make any.
  std::optional<Extent> allocate_now(std::int64_t size_bytes, std::int64_t least_offset = 0,
                                     bool must_succeed = false);
  void release(Extent extent) { arena_.release(extent); }
  /// Takes the page faults of the staging buffer's first bytes now.
  void prepare(std::int64_t size_bytes);

  /// Takes in the replies that have come, and tells whether any was progress.
  bool poll();
  /// Both give the ticket's failure to the caller, which counts as reporting it.
  std::optional<Failure> wait(Ticket ticket, std::string_view activity);
  [[nodiscard]] std::optional<Failure> outcome(Ticket ticket);
  [[nodiscard]] bool is_done(Ticket ticket) const {
    // Attached, a failed context does no more until it is disconnected.
    return !tickets_.is_pending(ticket) || has_ended_ || (failure_ && setup_.is_attached);
  }
  /// The same as `wait`, but it leaves a failure to be reported later.
  void await(Ticket ticket, std::string_view activity);
  /// The same as `wait`, and it runs the handlers meanwhile.
  std::optional<Failure> wait_with_handlers(Ticket ticket, std::string_view activity);
  /// Runs the handlers of the events that have come, or of the first to come within `longest`.
  void run_handlers(Duration longest = {});
  Events& events() { return events_; }
  [[nodiscard]] const Events& events() const { return events_; }
  bool test(Ticket ticket);
  Tickets& tickets() { return tickets_; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }

  /// Fails the context on this rank. The caller tells the daemon.
  void fail(const Failure& failure) { keep_first(failure_, failure); }
  void require_health() const { raise_if(failure_); }
  /// Waits for the context's end and takes leave. Gives the first failure that has not been reported.
  std::optional<Failure> finish();
  /// How the context ended, if `finish` left nothing pending on the channel.
  [[nodiscard]] std::optional<ContextEnded> closing_state() const {
    return has_closed_channel_ ? std::optional(ending_) : std::nullopt;
  }

  /// What the latest answer to a PlanLayout has said.
  [[nodiscard]] std::int32_t spread() const { return spread_; }
  Usage& usage() { return usage_; }

 private:
  struct InFlight {
    std::int64_t window_bytes = 0;
    std::vector<Extent> held;
    std::optional<Ticket> ticket{};
    bool is_of_output = false;
    bool is_plan = false;
  };

  void enqueue(Request request, InFlight record);
  void take(const RequestDone& answered);
  template <class Action>
  void on_channel(const Action& action);
  bool take_replies();
  void check_daemon_alive();
  void give_up(const Failure& failure);
  void time_out(std::string_view activity);
  /// Returns early if the context ends.
  void wait_until(std::string_view activity, const std::function<bool()>& is_met,
                  std::optional<Ticket> awaited = std::nullopt);
  [[nodiscard]] bool is_space_due() const { return !in_flight_.empty() || reader_.has_buffers_due(); }

  Link& link_;
  const ContextSetup& setup_;
  Reader& reader_;
  ControlRequests& control_requests_;
  Events events_;
  std::function<void()> compact_;
  Arena arena_;
  std::int64_t used_bytes_ = 0;
  std::int64_t populated_bytes_ = 0;
  std::deque<InFlight> in_flight_;
  std::int64_t window_used_bytes_ = 0;
  Channel::Backlog backlog_;
  Time next_liveness_check_;
  Tickets tickets_;
  bool has_rank_scope_ = false;  ///< The daemon has been told of it.

  std::optional<Failure> failure_;  ///< Of the whole context.
  bool has_ended_ = false;          ///< The daemon will answer nothing more.
  bool is_cut_off_ = false;         ///< Nor can it be reached.
  bool has_closed_channel_ = false;
  ContextEnded ending_;
  std::optional<std::string> status_text_;
  std::int32_t spread_ = 1;
  Usage usage_;
};

}  // namespace sluice::internal::client
