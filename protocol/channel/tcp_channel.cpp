#include "protocol/channel/tcp_channel.hpp"

#include <poll.h>

#include <array>
#include <utility>

#include "protocol/base/limits.hpp"

namespace sluice::internal {
namespace {

/// Transfers as much as the kernel accepts or has ready, and returns the number of bytes. It stops after
/// about 4 MiB, so that a front serves its clients fairly.
template <class Byte, class Move>
std::int64_t move_some(std::deque<std::span<Byte>>& queue, const Move& move) {
  std::int64_t size_bytes = 0;
  while (!queue.empty() && size_bytes < 4 * mib) {
    const std::size_t moved = move(queue.front());
    if (moved == 0) break;
    size_bytes += static_cast<std::int64_t>(moved);
    queue.front() = queue.front().subspan(moved);
    if (queue.front().empty()) queue.pop_front();
  }
  return size_bytes;
}

}  // namespace

/// Runs a socket operation unless `is_broken` is set, and sets that if the operation fails. Only the front's
/// end throws, because a front also closes its sockets when it has finished normally. The client first reads
/// the last messages, and then learns from its liveness socket whether the front has died.
template <class Action>
void TcpChannel::try_socket(bool& is_broken, const Action& action) {
  if (is_broken) return;
  const auto failure = attempt(action);
  is_broken = failure.has_value();
  if (!is_client_end()) raise_if(failure);
}

void TcpChannel::send_message(Bytes message) {
  try_socket(cannot_send_, [&] { messages_.send(message); });
  has_unsent_messages_ = true;
}

std::optional<Bytes> TcpChannel::receive_message() {
  std::optional<Bytes> message;
  try_socket(cannot_receive_, [&] { message = messages_.receive(limits::message_bytes); });
  return message;
}

void TcpChannel::offer(std::span<const std::byte> payload) {
  if (!payload.empty()) sends_.push_back(payload);
}

void TcpChannel::fetch(std::span<std::byte> buffer) {
  if (!buffer.empty()) fetches_.push_back(buffer);
}

bool TcpChannel::finish_fetches() {
  try_socket(cannot_receive_, [&] {
    has_moved_ =
        move_some(fetches_, [&](auto buffer) { return payload_.read_some(buffer); }) > 0 || has_moved_;
  });
  return fetches_.empty();
}

void TcpChannel::discard_offers() {
  std::array<std::byte, 64 * kib> discarded{};
  // The client may have closed this connection while its last message is still unread on the other.
  attempt([&] {
    for (int reads = 0; reads < 64 && fetches_.empty() && payload_.read_some(discarded) > 0; ++reads)
      has_moved_ = true;
  });
}

Channel::Backlog TcpChannel::progress() {
  try_socket(cannot_send_, [&] {
    has_unsent_messages_ = !messages_.flush();
    const std::int64_t size_bytes = move_some(sends_, [&](auto rest) {
      return staging_file_ != nullptr ? payload_.write_some(*staging_file_, extent_of(rest))
                                      : payload_.write_some(rest);
    });
    sent_bytes_ += size_bytes;
    has_moved_ = has_moved_ || size_bytes > 0;
  });
  finish_fetches();
  return {.sending = !cannot_send_ && (has_unsent_messages_ || !sends_.empty()),
          .fetching = cannot_receive_ ? 0 : std::ssize(fetches_),
          .has_moved = std::exchange(has_moved_, false),
          .delivered_bytes = sent_bytes_};
}

void TcpChannel::sleep(Duration /*idle*/) {
  const auto events = [](bool reads, bool writes) {
    return static_cast<short>((reads ? POLLIN : 0) | (writes ? POLLOUT : 0));
  };
  std::array<pollfd, 2> wanted{{{messages_.number(), events(fetches_.empty(), has_unsent_messages_), 0},
                                {payload_.number(), events(!fetches_.empty(), !sends_.empty()), 0}}};
  const bool is_broken = cannot_send_ || cannot_receive_;
  poll(wanted.data(), is_broken ? 0 : wanted.size(), is_broken ? 5 : 50);
}

}  // namespace sluice::internal
