#pragma once

#include "client/context/events.hpp"
#include "client/context/front_connection.hpp"
#include "client/context/listeners.hpp"
#include "client/context/request_window.hpp"
#include "client/context/staging_buffer.hpp"

namespace sluice::internal::client {

/// Sends a rank's requests in order, passes each reply to the object that expects it, and does all the
/// waiting. Every wait has a deadline, and keeps the reads moving.
class Pipeline {
 public:
  /// `compact` moves the round that has not been sent to the start of the staging buffer.
  Pipeline(Link& link, const ContextSetup& setup, ReadListener& reads, ControlListener& control_requests,
           std::function<void()> compact);

  /// Sends a request, after waiting for space in the window. The staging space `held` is freed when the
  /// request is answered.
  void send(Request request, std::vector<Extent> held = {});
  /// Sends a request, and returns a ticket that its answer completes.
  Ticket send_for_ticket(Request request);
  /// Sends a message outside the order of requests.
  void send_message(const ClientMessage& message);
  /// Sends a StatusRequest, and waits for the text of its reply.
  std::string request_status(StatusRequest request, std::string_view activity);
  /// Waits until all requests are answered, or the context has failed.
  void await_answers();

  /// Allocates staging space, and waits for it if necessary. Returns nothing if there is too little and no
  /// pending answer could free more.
  std::optional<Extent> allocate(std::int64_t size_bytes);
  /// Allocates staging space without waiting. With `must_succeed`, the buffer is compacted if nothing else
  /// would free space.
  std::optional<Extent> allocate_now(std::int64_t size_bytes, std::int64_t least_offset, bool must_succeed);
  StagingBuffer& buffer() { return buffer_; }

  /// Handles the replies that have arrived, and returns whether any counts as progress.
  bool poll();
  /// Waits for a ticket, and returns its `outcome`. `activity` says what is waited for, in messages.
  std::optional<Failure> wait(Ticket ticket, std::string_view activity);
  /// Returns the failure of a ticket that is done. That counts as reporting the failure.
  [[nodiscard]] std::optional<Failure> outcome(Ticket ticket);
  [[nodiscard]] bool is_done(Ticket ticket) const {
    // In attached mode, a failed context does no more work until it is disconnected.
    return !tickets_.is_pending(ticket) || has_ended() || (connection_.failure() && setup_.is_attached);
  }
  /// Like `wait`, but leaves a failure to be reported later.
  void await(Ticket ticket, std::string_view activity);
  /// Like `wait`, but runs the event handlers meanwhile.
  std::optional<Failure> wait_with_handlers(Ticket ticket, std::string_view activity);
  /// Runs the handlers for the events that have arrived. If there are none, waits up to `longest` for one.
  void run_handlers(Duration longest = {});
  Events& events() { return events_; }
  [[nodiscard]] const Events& events() const { return events_; }
  bool test(Ticket ticket);
  Tickets& tickets() { return tickets_; }
  [[nodiscard]] bool has_ended() const { return connection_.has_ended(); }

  /// Fails the context on this rank. The caller tells the daemon.
  void fail(const Failure& failure) { connection_.fail(failure); }
  /// Throws if the context has failed.
  void throw_if_failed() const { raise_if(connection_.failure()); }
  /// Waits for the context's end, and closes the channel. Returns the first failure that has not been
  /// reported.
  std::optional<Failure> finish();
  /// How the context ended, if `finish` left nothing pending on the channel.
  [[nodiscard]] std::optional<ContextEnded> closing_state() const { return connection_.closing_state(); }

  /// Returns the spread from the latest answer to a PlanLayout.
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
