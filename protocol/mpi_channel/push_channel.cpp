#include "protocol/mpi_channel/push_channel.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "protocol/platform/os/doorbell.hpp"

namespace sluice::internal {
namespace {

using mpi::Tag;

/// MPI reports when a message is done, but not whether it is moving. Payload is therefore sent in parts of
/// this size. While parts keep finishing, both ends keep polling. While the receiver has not asked for the
/// payload, they can sleep.
constexpr std::size_t part_bytes = 512 * kib;

/// A send that has no receive yet waits in a list at the receiver, which MPI searches at every probe.
constexpr std::size_t most_polled_sends = 32;

template <class Byte, class Use>
void for_each_part(std::span<Byte> whole, const Use& use) {
  for (std::size_t at = 0; at < whole.size(); at += part_bytes)
    use(whole.subspan(at, std::min(part_bytes, whole.size() - at)));
}

}  // namespace

PushChannel::PushChannel(const mpi::Communicator& communicator, int peer, std::span<std::byte> staging,
                         bool is_polled)
    : RemoteChannel(staging),
      communicator_(communicator),
      peer_(peer),
      messages_(communicator, staging.empty() ? Tag::reply : Tag::client_message,
                staging.empty() ? Tag::client_message : Tag::reply),
      discarded_(communicator, Tag::payload, Tag::payload),
      is_polled_(is_polled) {}

/// It tests many times, because one test may move as little as one fragment of a part.
std::int64_t PushChannel::pop_done(std::deque<Part>& parts) {
  std::int64_t size_bytes = 0;
  for (int tests = 0; tests < 64 && !parts.empty(); ++tests) {
    if (!parts.front().request.test()) continue;
    size_bytes += parts.front().size_bytes;
    parts.pop_front();
    has_moved_ = true;
    last_movement_ = now();
  }
  return size_bytes;
}

std::optional<Bytes> PushChannel::receive_message() {
  auto message = messages_.receive(peer_);
  return message ? std::optional(std::move(message->bytes)) : std::nullopt;
}

bool PushChannel::finish_fetches() {
  pop_done(fetches_);
  return fetches_.empty();
}

void PushChannel::start_sends() {
  for (; !unstarted_sends_.empty() && (!is_polled_ || sends_.size() < most_polled_sends);
       unstarted_sends_.pop_front()) {
    const auto part = unstarted_sends_.front();
    sends_.push_back({communicator_.start_send(part, peer_, Tag::payload), std::ssize(part)});
  }
}

void PushChannel::offer(std::span<const std::byte> payload) {
  for_each_part(payload, [&](auto part) { unstarted_sends_.push_back(part); });
  start_sends();
  last_movement_ = now();
}

void PushChannel::fetch(std::span<std::byte> buffer) {
  for_each_part(buffer, [&](auto part) {
    fetches_.push_back({communicator_.start_receive(part, peer_, Tag::payload), std::ssize(part)});
  });
  last_movement_ = now();
}

void PushChannel::discard_offers() {
  while (discarded_.receive(peer_)) {
  }
}

Channel::Backlog PushChannel::progress() {
  const bool messages_left = !messages_.flush();
  sent_bytes_ += pop_done(sends_);
  start_sends();
  pop_done(fetches_);
  return {.sending = messages_left || !sends_.empty(),
          .fetching = std::ssize(fetches_),
          .has_moved = std::exchange(has_moved_, false),
          .delivered_bytes = sent_bytes_};
}

void PushChannel::sleep(Duration idle) {
  std::this_thread::sleep_for(sends_.empty() && fetches_.empty()
                                  ? os::backoff(idle, std::chrono::milliseconds(10))
                                  : transfer_backoff(now() - last_movement_));
}

}  // namespace sluice::internal
