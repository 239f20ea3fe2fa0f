#include "protocol/channel/push_channel.hpp"

#include <algorithm>
#include <thread>

#include "protocol/os/doorbell.hpp"

namespace sluice::protocol {
namespace {

using mpi::Tag;

/// MPI tells when a message is done, but not whether it is moving. In parts of this size, a transfer under
/// way shows itself, and both ends keep polling; one that nobody has asked for yet lets them sleep.
constexpr std::size_t part_bytes = 512 * kib;

template <class Byte, class Start>
void start_parts(std::span<Byte> whole, std::deque<mpi::Request>& requests, const Start& start) {
  for (std::size_t at = 0; at < whole.size(); at += part_bytes) {
    requests.push_back(start(whole.subspan(at, std::min(part_bytes, whole.size() - at))));
  }
}

/// Whether any were done. One test may move as little as one fragment of a part.
bool pop_done(std::deque<mpi::Request>& requests) {
  const std::size_t before = requests.size();
  for (int tests = 0; tests < 64 && !requests.empty(); ++tests) {
    if (requests.front().test()) requests.pop_front();
  }
  return requests.size() < before;
}

}  // namespace

PushChannel::PushChannel(End end, const mpi::Communicator& communicator, int peer)
    : communicator_(communicator),
      peer_(peer),
      messages_(communicator, end == End::front ? Tag::reply : Tag::note,
                end == End::front ? Tag::note : Tag::reply),
      discarded_(communicator, Tag::payload, Tag::payload) {}

std::optional<Bytes> PushChannel::receive() {
  auto letter = messages_.receive(peer_);
  if (!letter) return std::nullopt;
  return std::move(letter->bytes);
}

void PushChannel::offer(std::span<const std::byte> payload) {
  start_parts(payload, offers_,
              [&](auto part) { return communicator_.start_send(part, peer_, Tag::payload); });
  last_movement_ = now();
}

void PushChannel::fetch(std::span<std::byte> room) {
  start_parts(room, fetches_,
              [&](auto part) { return communicator_.start_receive(part, peer_, Tag::payload); });
}

void PushChannel::discard_offers() {
  while (discarded_.receive(peer_)) {
  }
}

Channel::Backlog PushChannel::progress() {
  const bool messages_left = !messages_.flush();
  const bool has_moved = pop_done(offers_) || pop_done(fetches_);
  if (has_moved) last_movement_ = now();
  return {
      .sending = messages_left || !offers_.empty(), .fetching = std::ssize(fetches_), .has_moved = has_moved};
}

void PushChannel::sleep(Duration idle) {
  std::this_thread::sleep_for(offers_.empty() ? os::backoff(idle, std::chrono::milliseconds(10))
                                              : transfer_backoff(now() - last_movement_));
}

}  // namespace sluice::protocol
