#pragma once

#include "protocol/channel/channel.hpp"

namespace sluice::internal {

/// The base class of the channels whose ends share no memory. Payload travels separately from the messages,
/// in order. A special message announces each delivery, and the messages after it are not received until the
/// delivery has arrived.
class RemoteChannel : public Channel {
 public:
  void send(Bytes message) final;
  std::optional<Bytes> receive() final;
  void deliver(std::int64_t offset, std::span<const std::byte> payload) final;
  [[nodiscard]] bool delivers_in_background() const final { return false; }

 protected:
  /// Only the client's end has the `staging` buffer.
  explicit RemoteChannel(std::span<std::byte> staging) : staging_(staging) {}

  [[nodiscard]] bool is_client_end() const { return !staging_.empty(); }
  [[nodiscard]] Extent extent_of(std::span<const std::byte> staged) const {
    return {staged.data() - staging_.data(), std::ssize(staged)};
  }

 private:
  virtual void send_message(Bytes message) = 0;
  virtual std::optional<Bytes> receive_message() = 0;
  /// Advances the fetches, and returns whether all have finished.
  virtual bool finish_fetches() = 0;

  std::span<std::byte> staging_;
};

}  // namespace sluice::internal
