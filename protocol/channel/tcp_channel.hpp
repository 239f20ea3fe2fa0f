#pragma once

#include <deque>

#include "protocol/channel/remote_channel.hpp"
#include "protocol/platform/os/socket.hpp"

namespace sluice::internal {

/// A channel over two TCP connections, one for messages and one for payload. Payload that the receiver has no
/// space for therefore delays no message. The channel does not use MPI, so the death of either end cannot
/// harm MPI.
class TcpChannel final : public RemoteChannel {
 public:
  /// Only the client's end has the `staging` buffer, and perhaps a file with the same bytes. With that file,
  /// `progress` must be called only by a thread that blocks SIGPIPE.
  TcpChannel(os::Socket messages, os::Socket payload, std::span<std::byte> staging = {},
             const os::Descriptor* staging_file = nullptr)
      : RemoteChannel(staging),
        messages_(std::move(messages)),
        payload_(std::move(payload)),
        staging_file_(staging_file != nullptr && *staging_file ? staging_file : nullptr) {}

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
  const os::Descriptor* staging_file_;
  std::deque<std::span<const std::byte>> sends_;  ///< The unsent part of each payload.
  std::deque<std::span<std::byte>> fetches_;
  std::int64_t sent_bytes_ = 0;
  bool has_unsent_messages_ = false;
  bool has_moved_ = false;
  bool cannot_send_ = false;
  bool cannot_receive_ = false;
};

}  // namespace sluice::internal
