#pragma once

#include "protocol/channel/remote_channel.hpp"
#include "protocol/platform/mpi/mailbox.hpp"

namespace sluice::internal {

/// A channel of nonblocking MPI messages. MPI moves a large message only while both ends are inside an MPI
/// call.
class PushChannel final : public RemoteChannel {
 public:
  /// `communicator` outlives the channel, and `peer` is the other end's rank in it. Only the client's end has
  /// the `staging` buffer. `is_polled` says that `progress` is called whenever something is being sent.
  PushChannel(const mpi::Communicator& communicator, int peer, std::span<std::byte> staging = {},
              bool is_polled = false);

  void offer(std::span<const std::byte> payload) override;
  void fetch(std::span<std::byte> buffer) override;
  void discard_offers() override;
  Backlog progress() override;
  void sleep(Duration idle) override;

 private:
  struct Part {
    mpi::Request request;
    std::int64_t size_bytes = 0;
  };

  void send_message(Bytes message) override { messages_.send(peer_, std::move(message)); }
  std::optional<Bytes> receive_message() override;
  bool finish_fetches() override;
  void start_sends();
  /// Removes the finished parts from the front of `parts`, and returns their total bytes.
  std::int64_t pop_done(std::deque<Part>& parts);

  const mpi::Communicator& communicator_;
  int peer_;
  mpi::Mailbox messages_;
  mpi::Mailbox discarded_;
  bool is_polled_;
  std::deque<std::span<const std::byte>> unstarted_sends_;
  std::deque<Part> sends_;
  std::deque<Part> fetches_;
  std::int64_t sent_bytes_ = 0;
  bool has_moved_ = false;
  Time last_movement_;
};

}  // namespace sluice::internal
