#include "client/context/pipeline.hpp"

#include <algorithm>

#include "client/context/stall_timer.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal::client {

using namespace std::chrono_literals;

Pipeline::Pipeline(Link& link, const ContextSetup& setup, ReadListener& reads,
                   ControlListener& control_requests, std::function<void()> compact)
    : link_(link),
      setup_(setup),
      reads_(reads),
      control_requests_(control_requests),
      compact_(std::move(compact)),
      connection_(link, setup, [this](Reply reply) { take(std::move(reply)); }),
      buffer_(link),
      window_(setup.flow_limits.window_bytes) {}

void Pipeline::send(Request request, std::vector<Extent> held) {
  enqueue(std::move(request), {.held = std::move(held)});
}

Ticket Pipeline::send_for_ticket(Request request) {
  const Ticket ticket = tickets_.issue();
  const bool ends_output = kind_of(request.call).ends_output;
  enqueue(std::move(request), {.ticket = ticket, .ends_output = ends_output});
  return ticket;
}

void Pipeline::enqueue(Request request, RequestWindow::Entry entry) {
  if (request.scope == Scope::rank && !std::exchange(has_opened_rank_scope_, true))
    enqueue({OpenContext{{setup_.notation}}, Scope::rank}, {});
  request.usage = usage_;
  const std::vector<Extent> payload = coalesce(staged_pieces(request.call));
  // While the model is copying a frame, the daemon's work would take memory bandwidth from it, and waking the
  // daemon costs time too. So the daemon starts at the commit, or as soon as this rank waits or pauses.
  const bool is_quiet =
      std::holds_alternative<Begin>(request.call) || std::holds_alternative<Round>(request.call);
  Bytes message = encode_client_message(std::move(request));
  entry.message_bytes = std::ssize(message);
  const auto fits = [&] { return connection_.failure() || window_.fits(entry); };
  if (!fits()) {
    const Time start = link_.time();
    wait_until("the daemon to take earlier calls", fits);
    usage_.waiting_for_window += link_.time() - start;
  }
  connection_.check_daemon_alive();
  throw_if_failed();

  window_.push(std::move(entry));
  connection_.send(std::move(message), payload, is_quiet);
  if (connection_.needs_polling())
    wait_until("the daemon to read a message", [&] { return !connection_.needs_polling(); });
}

void Pipeline::send_message(const ClientMessage& message) {
  connection_.check_daemon_alive();
  connection_.send(message);
}

std::string Pipeline::request_status(StatusRequest request, std::string_view activity) {
  status_text_.reset();
  if (!has_ended()) send_message(request);
  wait_until(activity, [&] { return status_text_.has_value(); });
  if (!status_text_)
    throw Error(connection_.failure().value_or(Failure{Code::lost, "the context has ended"}));
  return std::move(*status_text_);
}

void Pipeline::await_answers() {
  const auto are_answered = [&] { return window_.is_empty() || connection_.failure(); };
  if (!are_answered()) wait_until("the other ranks to make this call", are_answered);
}

std::optional<Extent> Pipeline::allocate(std::int64_t size_bytes) {
  auto extent = buffer_.allocate(size_bytes);
  if (!extent) {
    const Time start = link_.time();
    wait_until("room in the staging buffer", [&] {
      extent = buffer_.allocate(size_bytes);
      return extent || !is_space_due() || connection_.failure();
    });
    usage_.waiting_for_buffer += link_.time() - start;
    throw_if_failed();
    if (!extent) extent = allocate_now(size_bytes, 0, true);
  }
  if (extent) buffer_.populate(extent->end());
  return extent;
}

std::optional<Extent> Pipeline::allocate_now(std::int64_t size_bytes, std::int64_t least_offset,
                                             bool must_succeed) {
  const auto extent = buffer_.allocate(size_bytes, least_offset);
  if (extent || !must_succeed || is_space_due()) return extent;
  compact_();
  return buffer_.allocate(size_bytes, least_offset);
}

void Pipeline::take(const RequestDone& done) {
  const RequestWindow::Entry request = window_.pop();
  for (const Extent& extent : request.held) buffer_.release(extent);
  spread_ = done.spread.value_or(spread_);
  if (request.ticket) tickets_.complete(*request.ticket, done.failure, request.ends_output);
  if (request.ends_output && done.failure)
    events_.take({EventKind::write_failed, "", setup_.name, done.failure->message});
}

void Pipeline::take(Reply reply) {
  std::visit(Overloaded{[&](RequestDone& done) { take(std::as_const(done)); },
                        [&](ReadReply& read) { reads_.take(std::move(read)); },
                        [&](ContextFailing& failing) { fail(failing.failure); },
                        [&](StatusText& status) { status_text_ = std::move(status.text); },
                        [&](ControlReply& control) { control_requests_.take(std::move(control)); },
                        [&](Event& event) { events_.take(std::move(event)); },
                        Ignore<ResetDeadline, ContextEnded>{}},
             reply);
}

bool Pipeline::poll() {
  const bool had_failed = connection_.failure().has_value();
  const bool progressed = connection_.poll();
  if (!had_failed && connection_.failure() && connection_.failure()->code == Code::stopped &&
      link_.shares_launch()) {
    // Most models abort at an error, so they hear of this one only when their files are closed.
    for (const Time start = link_.time(); !has_ended() && link_.time() - start < setup_.timeout;
         connection_.poll())
      connection_.sleep(link_.time() - start);
  }
  if (const std::int64_t count = events_.take_received(); count > 0 && setup_.rank == 0 && !has_ended())
    connection_.send(EventsReceived{count});
  return progressed;
}

void Pipeline::time_out(std::string_view activity) {
  const std::string wait =
      cat("rank ", setup_.rank, " waited ", format_duration(setup_.timeout), " for ", activity);
  if (!setup_.is_attached)
    return connection_.cut_off({Code::timeout, wait + ", and the daemon does not answer"});
  const Failure failure{Code::timeout, wait + ", and rank 0, which leads an attached context, makes no call"};
  // The first time, the channel stays open, because the other ranks still need this one to close the files.
  connection_.failure() ? connection_.cut_off(failure)
                        : fail({failure.code, cat("context ", quote(setup_.name), ": ", failure.message)});
}

void Pipeline::wait_until(std::string_view activity, const std::function<bool()>& is_met,
                          std::optional<Ticket> awaited) {
  // The daemon logs a warning at a half and at three quarters of the timeout, and fails the context at the
  // end. Its reply then gets a grace period in which to arrive.
  const Duration grace = std::clamp<Duration>(setup_.timeout, 1s, 5s);
  Time quiet_since = link_.time();
  StallTimer timer(setup_.timeout, 2, quiet_since);
  for (;;) {
    const bool progressed = poll();
    reads_.deliver();
    if (awaited) reads_.offer_buffers(awaited);
    if (is_met() || has_ended()) return;
    const Time now = link_.time();
    if (progressed) quiet_since = now;
    if (progressed || (awaited && (reads_.is_held(*awaited) || control_requests_.is_held(*awaited))))
      timer.restart(now);
    if (auto report = timer.take_report(activity, now)) {
      if (awaited) report->control_request = control_requests_.number_of(*awaited);
      send_message(*report);
    }
    if (timer.has_run_out(grace, now)) return time_out(activity);
    connection_.sleep(now - quiet_since);
  }
}

std::optional<Failure> Pipeline::outcome(Ticket ticket) {
  return tickets_.is_pending(ticket) ? connection_.failure() : tickets_.report(ticket);
}

void Pipeline::await(Ticket ticket, std::string_view activity, const std::function<bool()>& is_met) {
  if (is_done(ticket)) return;
  // Take the page faults now, while this rank has nothing to do. Otherwise the back that fills a new read
  // buffer would take them.
  buffer_.populate_used();
  const Time start = link_.time();
  wait_until(activity, is_met, ticket);
  usage_.waiting_for_tickets += link_.time() - start;
}

void Pipeline::await(Ticket ticket, std::string_view activity) {
  await(ticket, activity, [&] { return is_done(ticket); });
}

std::optional<Failure> Pipeline::wait(Ticket ticket, std::string_view activity) {
  await(ticket, activity);
  return outcome(ticket);
}

std::optional<Failure> Pipeline::wait_with_handlers(Ticket ticket, std::string_view activity) {
  if (!events_.has_handlers()) return wait(ticket, activity);
  await(ticket, activity, [&] {
    events_.dispatch();
    return is_done(ticket);
  });
  return outcome(ticket);
}

void Pipeline::run_handlers(Duration longest) {
  const Time start = link_.time();
  for (;;) {
    if (!has_ended()) poll();
    if (events_.dispatch() || connection_.failure() || link_.time() - start >= longest) return;
    connection_.sleep(link_.time() - start);
  }
}

bool Pipeline::test(Ticket ticket) {
  if (is_done(ticket)) return true;
  poll();
  reads_.deliver();
  reads_.offer_buffers(ticket);
  return is_done(ticket);
}

std::optional<Failure> Pipeline::finish() {
  wait_until("the files to be closed", [] { return false; });
  connection_.close();
  const auto unreported = tickets_.first_unreported();
  return unreported ? unreported : connection_.failure();
}

}  // namespace sluice::internal::client
