#pragma once

#include "protocol/channel/channel.hpp"

namespace sluice::internal {

/// What the channels have in common whose ends share no memory. Payload travels beside the messages, in
/// order. A delivery is announced among the messages, and holds back those behind it until it has arrived.
class RemoteChannel : public Channel {
 public:
  void send(Bytes message) final;
  std::optional<Bytes> receive() final;
  void deliver(std::int64_t offset, std::span<const std::byte> payload) final;
  [[nodiscard]] bool works_unattended() const final { return false; }

 protected:
  /// Only the client's end has the `staging` buffer.
  explicit RemoteChannel(std::span<std::byte> staging) : staging_(staging) {}

  [[nodiscard]] bool is_client_end() const { return !staging_.empty(); }

 private:
  virtual void send_message(Bytes message) = 0;
  virtual std::optional<Bytes> receive_message() = 0;
  /// Moves the fetches along, and tells whether all have arrived.
  virtual bool finish_fetches() = 0;

  std::span<std::byte> staging_;
};

}  // namespace sluice::internal
