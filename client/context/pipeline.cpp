#include "client/context/pipeline.hpp"

#include <algorithm>
#include <utility>

#include "client/context/control_requests.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal::client {
namespace {

using namespace std::chrono_literals;

/// What the daemon spends on holding a request, beyond its encoding.
constexpr std::int64_t request_overhead_bytes = 512;

}  // namespace

Pipeline::Pipeline(Link& link, const ContextSetup& setup, Reader& reader, ControlRequests& control_requests,
                   std::function<void()> compact)
    : link_(link),
      setup_(setup),
      reader_(reader),
      control_requests_(control_requests),
      compact_(std::move(compact)),
      arena_(std::ssize(link.staging_buffer())) {}

template <class Action>
void Pipeline::on_channel(const Action& action) {
  if (is_cut_off_) return;
  if (const auto failure = attempt([&] { action(link_.channel()); })) {
    give_up({Code::lost, "the connection to the daemon broke: " + failure->message});
  }
}

void Pipeline::give_up(const Failure& failure) {
  fail({failure.code, cat("context ", quote(setup_.name), ": ", failure.message)});
  has_ended_ = true;
  is_cut_off_ = true;
}

void Pipeline::time_out(std::string_view activity) {
  const std::string wait =
      cat("rank ", setup_.rank, " waited ", format_duration(setup_.timeout), " for ", activity);
  if (!setup_.is_attached) return give_up({Code::timeout, wait + ", and the daemon does not answer"});
  const Failure failure{Code::timeout, wait + ", and rank 0, which leads an attached context, makes no call"};
  // The others will still need this rank to close the files.
  failure_ ? give_up(failure)
           : fail({failure.code, cat("context ", quote(setup_.name), ": ", failure.message)});
}

void Pipeline::send(Request request, std::vector<Extent> held) {
  enqueue(std::move(request), {.held = std::move(held)});
}

Ticket Pipeline::send_for_ticket(Request request) {
  const Ticket ticket = tickets_.issue();
  const bool is_of_output = has_ticket(request.call);
  enqueue(std::move(request), {.ticket = ticket, .is_of_output = is_of_output});
  return ticket;
}

void Pipeline::enqueue(Request request, InFlight record) {
  if (request.scope == Scope::rank && !std::exchange(has_rank_scope_, true))
    enqueue({.call = OpenContext{setup_.notation}, .scope = Scope::rank}, {});
  request.usage = usage_;
  record.is_plan = std::holds_alternative<PlanLayout>(request.call);
  const std::vector<Extent> payload = coalesce(request.pieces);
  // Nothing comes of a Begin until its rounds follow, and a front with work under way looks again when that
  // is done.
  const bool is_quiet = std::holds_alternative<Begin>(request.call) ||
                        (std::holds_alternative<Round>(request.call) && in_flight_.size() > 2);
  Bytes message = encode_client_message(std::move(request));
  const std::int64_t cost_bytes = std::ssize(message) + request_overhead_bytes;
  const auto fits = [&] {
    return failure_ || in_flight_.empty() ||
           window_used_bytes_ + cost_bytes <= setup_.flow_limits.window_bytes;
  };
  if (!fits()) {
    const Time start = link_.time();
    wait_until("the daemon to take earlier calls", fits);
    usage_.waiting_for_window += link_.time() - start;
  }
  check_daemon_alive();
  require_health();
  record.window_bytes = cost_bytes;
  in_flight_.push_back(std::move(record));
  window_used_bytes_ += cost_bytes;
  on_channel([&](Channel& channel) {
    for (const Extent& span : payload) channel.offer(link_.staging_buffer().subspan(span.offset, span.size));
    is_quiet ? channel.send_quietly(std::move(message)) : channel.send(std::move(message));
    backlog_ = channel.progress();
  });
  if (backlog_.needs_us) wait_until("the daemon to read a message", [&] { return !backlog_.needs_us; });
}

/// Before each send, because MPI may never return from one to a dead peer.
void Pipeline::check_daemon_alive() {
  if (!link_.daemon_has_gone()) return;
  next_liveness_check_ = {};
  poll();
}

void Pipeline::tell(const ClientMessage& note) {
  check_daemon_alive();
  on_channel([&](Channel& channel) { channel.send(encode_client_message(note)); });
}

std::string Pipeline::ask(StatusRequest question, std::string_view activity) {
  status_text_.reset();
  if (!has_ended_) tell(question);
  wait_until(activity, [&] { return status_text_.has_value(); });
  if (!status_text_) throw Error(failure_.value_or(Failure{Code::lost, "the context has ended"}));
  return std::move(*status_text_);
}

void Pipeline::await_answers() {
  const auto are_answered = [&] { return in_flight_.empty() || failure_; };
  if (!are_answered()) wait_until("the other ranks to make this call", are_answered);
}

std::optional<Extent> Pipeline::allocate(std::int64_t size_bytes) {
  auto extent = arena_.allocate(size_bytes);
  if (!extent) {
    const Time start = link_.time();
    wait_until("room in the staging buffer", [&] {
      extent = arena_.allocate(size_bytes);
      return extent || !is_space_due() || failure_;
    });
    usage_.waiting_for_buffer += link_.time() - start;
    require_health();
    if (!extent) extent = allocate_now(size_bytes, 0, true);
  }
  if (extent) prepare(extent->end());
  return extent;
}

std::optional<Extent> Pipeline::allocate_now(std::int64_t size_bytes, std::int64_t least_offset,
                                             bool must_succeed) {
  auto extent = arena_.allocate(size_bytes, least_offset);
  if (!extent && must_succeed && !is_space_due()) {
    compact_();
    extent = arena_.allocate(size_bytes, least_offset);
  }
  if (extent && least_offset == 0) used_bytes_ = std::max(used_bytes_, extent->end());
  return extent;
}

void Pipeline::prepare(std::int64_t size_bytes) {
  if (size_bytes <= populated_bytes_) return;
  size_bytes = std::min(round_up(size_bytes, 256 * kib), std::ssize(link_.staging_buffer()));
  if (size_bytes > populated_bytes_) link_.populate({populated_bytes_, size_bytes - populated_bytes_});
  populated_bytes_ = size_bytes;
}

void Pipeline::take(const RequestDone& answered) {
  if (in_flight_.empty()) throw Error(Code::internal, "it answered a request that was never made");
  const InFlight& oldest = in_flight_.front();
  for (const Extent& extent : oldest.held) arena_.release(extent);
  window_used_bytes_ -= oldest.window_bytes;
  if (oldest.is_plan) spread_ = answered.spread;
  if (oldest.ticket) tickets_.complete(*oldest.ticket, answered.failure, oldest.is_of_output);
  if (oldest.is_of_output && answered.failure)
    events_.take({EventKind::write_failed, "", setup_.name, answered.failure->message});
  in_flight_.pop_front();
}

bool Pipeline::take_replies() {
  bool progressed = false;
  on_channel([&](Channel& channel) {
    while (const auto message = channel.receive()) {
      Reply reply = decode_reply(*message);
      progressed = progressed || !std::holds_alternative<Event>(reply);
      std::visit(
          Overloaded{[&](const RequestDone& answered) { take(answered); },
                     [&](ReadReply&& reply) { reader_.take(std::move(reply)); },
                     [&](const ContextFailing& failing) { fail(failing.failure); },
                     [&](StatusText&& told) { status_text_ = std::move(told.text); }, [](ResetDeadline) {},
                     [&](ControlReply&& control_reply) { control_requests_.take(std::move(control_reply)); },
                     [&](Event&& event) { events_.take(std::move(event)); },
                     [&](const ContextEnded& ended) {
                       has_ended_ = true;
                       ending_ = ended;
                     }},
          std::move(reply));
    }
    if (const std::int64_t heard = events_.take_received(); heard > 0 && setup_.rank == 0 && !has_ended_)
      channel.send(encode_client_message(EventsReceived{heard}));
    backlog_ = channel.progress();
  });
  return progressed;
}

bool Pipeline::poll() {
  // Asked first, so that whatever the daemon said before it went is still read below.
  bool has_gone = false;
  if (const Time time = link_.time(); time >= next_liveness_check_) {
    next_liveness_check_ = time + 20ms;
    has_gone = link_.daemon_has_gone();
  }
  bool progressed = take_replies();
  // MPI takes several polls to bring out its last words, which may be that it has stopped in good order.
  for (const Time start = has_gone ? link_.time() : Time{};
       has_gone && !has_ended_ && link_.time() - start < 200ms;) {
    on_channel([](Channel& channel) { channel.sleep({}); });
    progressed = take_replies() || progressed;
  }
  if (has_gone && has_ended_) is_cut_off_ = true;
  if (has_gone && !has_ended_) {
    give_up({Code::lost,
             "the daemon has died, or cannot be reached. 'sluice recover' restores the acknowledged frames "
             "of its .partial files"});
  }
  return progressed;
}

void Pipeline::wait_until(std::string_view activity, const std::function<bool()>& is_met,
                          std::optional<Ticket> awaited) {
  // The daemon knows who is holding things up. It is asked at a half and at three quarters of the timeout,
  // to log warnings, and at the end, to fail the context. Its answer gets a little longer to arrive.
  const Duration timeout = setup_.timeout;
  const Duration grace = std::clamp<Duration>(timeout, 1s, 5s);
  Time since = link_.time();
  Time quiet_since = since;
  int next_quarter = 2;
  for (;;) {
    const bool progressed = poll();
    reader_.deliver();
    if (awaited) reader_.offer_buffers(awaited);
    if (is_met() || has_ended_) return;
    if (progressed) quiet_since = link_.time();
    if (progressed || (awaited && (reader_.is_held(*awaited) || control_requests_.is_held(*awaited)))) {
      since = link_.time();
      next_quarter = 2;
    }
    const Duration waited = link_.time() - since;
    if (next_quarter <= 4 && waited >= timeout / 4 * next_quarter) {
      tell(Stalled{std::string(activity), timeout / 4 * next_quarter, next_quarter == 4,
                   awaited ? control_requests_.number_of(*awaited) : 0});
      if (next_quarter++ == 4) since = link_.time() - timeout;  // A suspended process still gets its grace.
    } else if (waited > timeout + grace) {
      return time_out(activity);
    }
    on_channel([&](Channel& channel) { channel.sleep(link_.time() - quiet_since); });
  }
}

std::optional<Failure> Pipeline::outcome(Ticket ticket) {
  return tickets_.is_pending(ticket) ? failure_ : tickets_.report(ticket);
}

void Pipeline::await(Ticket ticket, std::string_view activity) {
  if (is_done(ticket)) return;
  prepare(used_bytes_);  // A back that fills a new room would otherwise take its page faults, while we sleep.
  const Time start = link_.time();
  wait_until(activity, [&] { return is_done(ticket); }, ticket);
  usage_.waiting_for_tickets += link_.time() - start;
}

std::optional<Failure> Pipeline::wait(Ticket ticket, std::string_view activity) {
  await(ticket, activity);
  return outcome(ticket);
}

std::optional<Failure> Pipeline::wait_with_handlers(Ticket ticket, std::string_view activity) {
  if (!events_.has_handlers() || is_done(ticket)) return wait(ticket, activity);
  const auto is_met = [&] {
    events_.dispatch();
    return is_done(ticket);
  };
  prepare(used_bytes_);
  const Time start = link_.time();
  wait_until(activity, is_met, ticket);
  usage_.waiting_for_tickets += link_.time() - start;
  return outcome(ticket);
}

void Pipeline::run_handlers(Duration longest) {
  const Time start = link_.time();
  for (;;) {
    if (!has_ended_) poll();
    if (events_.dispatch() || failure_ || link_.time() - start >= longest) return;
    on_channel([&](Channel& channel) { channel.sleep(link_.time() - start); });
  }
}

bool Pipeline::test(Ticket ticket) {
  if (is_done(ticket)) return true;
  poll();
  reader_.deliver();
  reader_.offer_buffers(ticket);
  return is_done(ticket);
}

std::optional<Failure> Pipeline::finish() {
  wait_until("the files to be closed", [] { return false; });
  // The front lets go of the channel at the farewell, so every send before it must have left.
  const auto drain = [&] {
    const Time start = link_.time();
    for (poll(); backlog_.sending && !is_cut_off_; poll()) {
      is_cut_off_ = link_.time() - start > 5s;
      on_channel([&](Channel& channel) { channel.sleep(link_.time() - start); });
    }
  };
  drain();
  tell(CloseChannel{});
  drain();
  has_closed_channel_ = !is_cut_off_;
  const auto unreported = tickets_.first_unreported();
  return unreported ? unreported : failure_;
}

}  // namespace sluice::internal::client
