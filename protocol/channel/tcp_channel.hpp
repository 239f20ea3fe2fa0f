#pragma once

#include <deque>

#include "protocol/channel/remote_channel.hpp"
#include "protocol/platform/os/socket.hpp"

namespace sluice::internal {

/// A channel of two TCP connections, so that payload which nobody has room for holds up no message. MPI has
/// no part in it, and so cannot be harmed by the death of either end.
class TcpChannel final : public RemoteChannel {
 public:
  /// Only the client's end has the `staging` buffer.
  TcpChannel(os::Socket messages, os::Socket payload, std::span<std::byte> staging = {})
      : RemoteChannel(staging), messages_(std::move(messages)), payload_(std::move(payload)) {}

  void offer(std::span<const std::byte> payload) override;
  void fetch(std::span<std::byte> buffer) override;
  void discard_offers() override;
  Backlog progress() override;
  void sleep(Duration idle) override;

 private:
  void send_message(Bytes message) override;
  std::optional<Bytes> receive_message() override;
  bool finish_fetches() override;
  template <class Action>
  void try_socket(bool& is_broken, const Action& action);

  os::Socket messages_;
  os::Socket payload_;
  std::deque<std::span<const std::byte>> sends_;  ///< What is left of each.
  std::deque<std::span<std::byte>> fetches_;
  std::int64_t sent_bytes_ = 0;
  bool has_unsent_messages_ = false;
  bool has_moved_ = false;
  bool cannot_send_ = false;
  bool cannot_receive_ = false;
};

}  // namespace sluice::internal
