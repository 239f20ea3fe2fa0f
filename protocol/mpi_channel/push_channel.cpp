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

template <class Byte, class Parts, class Start>
void start_parts(std::span<Byte> whole, Parts& parts, const Start& start) {
  for (std::size_t at = 0; at < whole.size(); at += part_bytes) {
    const auto part = whole.subspan(at, std::min(part_bytes, whole.size() - at));
    parts.push_back({start(part), std::ssize(part)});
  }
}

}  // namespace

PushChannel::PushChannel(const mpi::Communicator& communicator, int peer, std::span<std::byte> staging)
    : RemoteChannel(staging),
      communicator_(communicator),
      peer_(peer),
      messages_(communicator, staging.empty() ? Tag::reply : Tag::client_message,
                staging.empty() ? Tag::client_message : Tag::reply),
      discarded_(communicator, Tag::payload, Tag::payload) {}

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

void PushChannel::offer(std::span<const std::byte> payload) {
  start_parts(payload, sends_,
              [&](auto part) { return communicator_.start_send(part, peer_, Tag::payload); });
  last_movement_ = now();
}

void PushChannel::fetch(std::span<std::byte> buffer) {
  start_parts(buffer, fetches_,
              [&](auto part) { return communicator_.start_receive(part, peer_, Tag::payload); });
  last_movement_ = now();
}

void PushChannel::discard_offers() {
  while (discarded_.receive(peer_)) {
  }
}

Channel::Backlog PushChannel::progress() {
  const bool messages_left = !messages_.flush();
  sent_bytes_ += pop_done(sends_);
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
