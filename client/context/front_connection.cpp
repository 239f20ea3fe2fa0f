#include "client/context/front_connection.hpp"

namespace sluice::internal::client {

using namespace std::chrono_literals;

template <class Action>
void FrontConnection::on_channel(const Action& action) {
  if (state_ == State::cut_off) return;
  if (const auto failure = attempt([&] { action(link_.channel()); }))
    cut_off({Code::lost, "the connection to the daemon broke: " + failure->message});
}

void FrontConnection::cut_off(const Failure& failure) {
  fail({failure.code, cat("context ", quote(setup_.name), ": ", failure.message)});
  state_ = State::cut_off;
}

void FrontConnection::check_daemon_alive() {
  if (!link_.daemon_has_gone()) return;
  next_liveness_check_ = {};
  poll();
}

void FrontConnection::send(Bytes request, std::span<const Extent> payload, bool is_quiet) {
  on_channel([&](Channel& channel) {
    for (const Extent& span : payload) channel.offer(link_.staging_buffer().subspan(span.offset, span.size));
    is_quiet ? channel.send_quietly(std::move(request)) : channel.send(std::move(request));
    backlog_ = channel.progress();
  });
}

void FrontConnection::send(const ClientMessage& message) {
  on_channel([&](Channel& channel) { channel.send(encode_client_message(message)); });
}

void FrontConnection::sleep(Duration quiet_for) {
  on_channel([&](Channel& channel) { channel.sleep(quiet_for); });
}

bool FrontConnection::take_replies() {
  bool progressed = false;
  on_channel([&](Channel& channel) {
    while (const auto message = channel.receive()) {
      Reply reply = decode_reply(*message);
      progressed = progressed || !std::holds_alternative<Event>(reply);
      if (const auto* ended = std::get_if<ContextEnded>(&reply)) {
        ending_ = *ended;
        state_ = State::ended;
      }
      on_reply_(std::move(reply));
    }
    backlog_ = channel.progress();
  });
  return progressed;
}

bool FrontConnection::poll() {
  // This is checked first, so that whatever the daemon sent before it ended is still read below.
  bool has_gone = false;
  if (const Time time = link_.time(); time >= next_liveness_check_) {
    next_liveness_check_ = time + 20ms;
    has_gone = link_.daemon_has_gone();
  }
  bool progressed = take_replies();
  if (!has_gone) return progressed;

  // MPI takes several polls to deliver the daemon's last messages, which may say that it has stopped
  // normally.
  for (const Time start = link_.time(); !has_ended() && link_.time() - start < 200ms;) {
    sleep({});
    progressed = take_replies() || progressed;
  }
  if (!has_ended()) {
    cut_off({Code::lost,
             "the daemon has died, or cannot be reached. 'sluice recover' restores the acknowledged frames "
             "of its .partial files"});
  }
  state_ = State::cut_off;
  return progressed;
}

void FrontConnection::finish_sending() {
  const Time start = link_.time();
  for (poll(); backlog_.sending && state_ != State::cut_off; poll()) {
    if (link_.time() - start > 5s) state_ = State::cut_off;
    sleep(link_.time() - start);
  }
}

void FrontConnection::close() {
  // The front releases the channel when it gets CloseChannel, so every earlier send must have left by then.
  finish_sending();
  check_daemon_alive();
  send(CloseChannel{});
  finish_sending();
  if (state_ != State::cut_off) state_ = State::closed;
}

}  // namespace sluice::internal::client
