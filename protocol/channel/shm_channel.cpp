#include "protocol/channel/shm_channel.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "protocol/base/limits.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal {

/// A byte queue with one writer and one reader. The counters only rise. Whatever a peer writes to them,
/// every access stays within `data`.
struct ShmChannel::Ring {
  static constexpr std::size_t capacity = 192 * kib;

  alignas(64) std::atomic<std::uint64_t> written;
  std::atomic<std::uint64_t> released;  ///< The bytes beyond this count were sent quietly.
  alignas(64) std::atomic<std::uint64_t> taken;
  std::atomic<std::uint32_t> writer_is_waiting;
  alignas(64) std::array<std::byte, capacity> data;

  [[nodiscard]] std::size_t used() const { return std::min<std::uint64_t>(written - taken, capacity); }

  std::size_t write(std::span<const std::byte> bytes) {
    const std::size_t at = written % capacity;
    const std::size_t size = std::min({bytes.size(), capacity - used(), capacity - at});
    std::copy_n(bytes.begin(), size, data.begin() + at);
    written += size;
    return size;
  }

  std::size_t read(std::span<std::byte> buffer) {
    const std::size_t at = taken % capacity;
    const std::size_t size = std::min({buffer.size(), used(), capacity - at});
    if (size == 0) return 0;
    std::copy_n(data.begin() + at, size, buffer.begin());
    taken += size;
    return size;
  }
};

struct ShmChannel::Header {
  os::Doorbell client_doorbell;
  Ring to_front;
  Ring to_client;
};

ShmChannel::ShmChannel(End end, std::byte* header, os::Doorbell& front_doorbell) {
  static_assert(sizeof(Header) <= header_bytes);
  auto& shared = *reinterpret_cast<Header*>(header);
  outgoing_ = &shared.to_front;
  incoming_ = &shared.to_client;
  own_doorbell_ = &shared.client_doorbell;
  peer_doorbell_ = &front_doorbell;
  if (end == End::front) {
    std::swap(outgoing_, incoming_);
    std::swap(own_doorbell_, peer_doorbell_);
  }
}

void ShmChannel::send(Bytes message) {
  send_quietly(std::move(message));
  release_quiet_messages();
}

void ShmChannel::release_quiet_messages() {
  const std::uint64_t written = outgoing_->written;
  if (outgoing_->released.exchange(written) != written) peer_doorbell_->ring();
}

bool ShmChannel::is_holding_back() {
  const std::uint64_t written = incoming_->written;
  if (incoming_->taken < incoming_->released || incoming_->taken == written) return false;
  const Time time = now();
  if (std::exchange(seen_bytes_, written) != written) seen_at_ = time;
  return time - seen_at_ < std::chrono::milliseconds(8);
}

void ShmChannel::send_quietly(Bytes message) {
  unsent_.push_back(encode(static_cast<std::uint32_t>(message.size())));
  unsent_.push_back(std::move(message));
  write_unsent();
  if (!unsent_.empty()) release_quiet_messages();
}

/// Writes as much of `unsent_` as fits into the ring, and returns whether it wrote anything.
bool ShmChannel::write_unsent() {
  bool wrote = false;
  while (!unsent_.empty()) {
    const auto rest = std::span(unsent_.front()).subspan(sent_bytes_);
    const std::size_t size = outgoing_->write(rest);
    wrote = wrote || size > 0;
    sent_bytes_ += size;
    if (size == rest.size()) {
      unsent_.pop_front();
      sent_bytes_ = 0;
    } else if (size == 0 && outgoing_->writer_is_waiting.exchange(1) == 1) {
      break;  // The ring was still full after we had asked to be woken.
    }
  }
  return wrote;
}

Channel::Backlog ShmChannel::progress() {
  if (write_unsent()) release_quiet_messages();
  return {.needs_polling = !unsent_.empty(), .sending = !unsent_.empty()};
}

/// Continues to fill `whole` from the ring, and returns whether it is full.
bool ShmChannel::read_into(std::span<std::byte> whole) {
  while (arrived_bytes_ < whole.size()) {
    const std::size_t size = incoming_->read(whole.subspan(arrived_bytes_));
    if (size == 0) return false;
    arrived_bytes_ += size;
    if (incoming_->writer_is_waiting.exchange(0) != 0) peer_doorbell_->ring();
  }
  arrived_bytes_ = 0;
  return true;
}

std::optional<Bytes> ShmChannel::receive() {
  if (!arriving_) {
    if (is_holding_back()) return std::nullopt;
    if (!read_into(std::as_writable_bytes(std::span(&arriving_length_, 1)))) return std::nullopt;
    if (arriving_length_ > limits::message_bytes) throw Error(Code::limit, "a message is over 1 GiB");
    arriving_.emplace(arriving_length_);
  }
  if (!read_into(*arriving_)) return std::nullopt;
  return std::exchange(arriving_, std::nullopt);
}

void ShmChannel::sleep(Duration /*idle*/) {
  release_quiet_messages();
  own_doorbell_->sleep(std::chrono::milliseconds(50));
}

}  // namespace sluice::internal
