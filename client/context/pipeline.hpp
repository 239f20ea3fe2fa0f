#pragma once

#include "client/context/events.hpp"
#include "client/context/front_connection.hpp"
#include "client/context/listeners.hpp"
#include "client/context/request_window.hpp"
#include "client/context/staging_buffer.hpp"

namespace sluice::internal::client {

/// Sends a rank's requests in order, passes each reply to what awaits it, and does all the waiting. Every
/// wait has a deadline, and keeps the reads moving.
class Pipeline {
 public:
  /// `compact` moves the round that has not been sent to the start of the staging buffer.
  Pipeline(Link& link, const ContextSetup& setup, ReadListener& reads, ControlListener& control_requests,
           std::function<void()> compact);

  /// Waits for room in the window. `held` is released when the request is answered.
  void send(Request request, std::vector<Extent> held = {});
  Ticket send_for_ticket(Request request);
  /// A note outside the order of requests.
  void send_message(const ClientMessage& message);
  /// Waits to be told.
  std::string request_status(StatusRequest request, std::string_view activity);
  void await_answers();

  /// Waits for staging space. Gives nothing if no answer is due that could free more.
  std::optional<Extent> allocate(std::int64_t size_bytes);
  /// Space that is free now. With `must_succeed`, the buffer is compacted if nothing else would make any.
  std::optional<Extent> allocate_now(std::int64_t size_bytes, std::int64_t least_offset, bool must_succeed);
  StagingBuffer& buffer() { return buffer_; }

  /// Takes in the replies that have come, and tells whether any was progress.
  bool poll();
  /// Both give the ticket's failure to the caller, which counts as reporting it.
  std::optional<Failure> wait(Ticket ticket, std::string_view activity);
  [[nodiscard]] std::optional<Failure> outcome(Ticket ticket);
  [[nodiscard]] bool is_done(Ticket ticket) const {
    // Attached, a failed context does no more until it is disconnected.
    return !tickets_.is_pending(ticket) || has_ended() || (connection_.failure() && setup_.is_attached);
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
  [[nodiscard]] bool has_ended() const { return connection_.has_ended(); }

  /// Fails the context on this rank. The caller tells the daemon.
  void fail(const Failure& failure) { connection_.fail(failure); }
  void require_health() const { raise_if(connection_.failure()); }
  /// Waits for the context's end and takes leave. Gives the first failure that has not been reported.
  std::optional<Failure> finish();
  /// How the context ended, if `finish` left nothing pending on the channel.
  [[nodiscard]] std::optional<ContextEnded> closing_state() const { return connection_.closing_state(); }

  /// What the latest answer to a PlanLayout has said.
  [[nodiscard]] std::int32_t spread() const { return spread_; }
  Usage& usage() { return usage_; }

 private:
  void enqueue(Request request, RequestWindow::Entry entry);
  void take(Reply reply);
  void take(const RequestDone& done);
  void await(Ticket ticket, std::string_view activity, const std::function<bool()>& is_met);
  void time_out(std::string_view activity);
  /// Returns early if the context ends.
  void wait_until(std::string_view activity, const std::function<bool()>& is_met,
                  std::optional<Ticket> awaited = std::nullopt);
  [[nodiscard]] bool is_space_due() const { return !window_.is_empty() || reads_.has_buffers_due(); }

  Link& link_;
  const ContextSetup& setup_;
  ReadListener& reads_;
  ControlListener& control_requests_;
  std::function<void()> compact_;
  FrontConnection connection_;
  StagingBuffer buffer_;
  RequestWindow window_;
  Tickets tickets_;
  Events events_;
  bool has_opened_rank_scope_ = false;
  std::optional<std::string> status_text_;
  std::int32_t spread_ = 1;
  Usage usage_;
};

}  // namespace sluice::internal::client
