#pragma once

#include <deque>

#include "protocol/channel/channel.hpp"
#include "protocol/platform/os/doorbell.hpp"

namespace sluice::internal {

/// A channel in memory that both ends share. The memory holds a ring buffer of messages for each direction,
/// followed by the staging buffer, which the daemon reads in place.
class ShmChannel final : public Channel {
 public:
  /// Where the staging buffer starts in the shared memory.
  static constexpr std::int64_t header_bytes = 512 * kib;

  enum class End : std::uint8_t { client, front };

  /// `header` must start as all zeros. It and `front_doorbell` must outlive the channel.
  ShmChannel(End end, std::byte* header, os::Doorbell& front_doorbell);

  void send(Bytes message) override;
  void send_quietly(Bytes message) override;
  std::optional<Bytes> receive() override;
  void offer(std::span<const std::byte> /*payload*/) override {}
  void fetch(std::span<std::byte> /*buffer*/) override {}
  void discard_offers() override {}
  Backlog progress() override;
  void sleep(Duration idle) override;

 private:
  struct Ring;
  struct Header;

  bool write_unsent();
  void release_quiet_messages();
  bool is_holding_back();
  bool read_into(std::span<std::byte> whole);

  Ring* outgoing_;
  Ring* incoming_;
  os::Doorbell* own_doorbell_;
  os::Doorbell* peer_doorbell_;

  std::deque<Bytes> unsent_;  ///< What did not fit into the ring yet. Each message follows its length.
  std::size_t sent_bytes_ = 0;
  std::uint32_t arriving_length_ = 0;
  std::optional<Bytes> arriving_;
  std::size_t arrived_bytes_ = 0;
  std::uint64_t seen_bytes_ = 0;  ///< How much the peer had written when this end last looked.
  Time seen_at_;                  ///< When that number last changed.
};

}  // namespace sluice::internal
