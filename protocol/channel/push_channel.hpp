#pragma once

#include "protocol/channel/channel.hpp"
#include "protocol/mpi/mailbox.hpp"

namespace sluice::protocol {

/// A channel of nonblocking MPI messages. MPI moves a large one only while both its ends are inside MPI.
class PushChannel final : public Channel {
 public:
  enum class End : std::uint8_t { client, front };

  /// `communicator` outlives the channel, and `peer` is the other end's rank in it.
  PushChannel(End end, const mpi::Communicator& communicator, int peer);

  void send(Bytes message) override { messages_.send(peer_, std::move(message)); }
  std::optional<Bytes> receive() override;
  void offer(std::span<const std::byte> payload) override;
  void fetch(std::span<std::byte> room) override;
  void discard_offers() override;
  Backlog progress() override;
  void sleep(Duration idle) override;

 private:
  const mpi::Communicator& communicator_;
  int peer_;
  mpi::Mailbox messages_;
  mpi::Mailbox discarded_;
  std::deque<mpi::Request> offers_;
  std::deque<mpi::Request> fetches_;
  Time last_movement_;
};

}  // namespace sluice::protocol
