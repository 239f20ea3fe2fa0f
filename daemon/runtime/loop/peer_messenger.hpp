#pragma once

#include <atomic>
#include <map>

#include "protocol/platform/mpi/mailbox.hpp"
#include "protocol/platform/os/doorbell.hpp"
#include "protocol/platform/os/shared_memory.hpp"

namespace sluice::internal::daemon {
/// Messages between daemon ranks. They travel by MPI, which cannot wake a sleeper, so a sender on the same
/// host also rings the receiver's doorbell.
class PeerMessenger {
 public:
  /// Collective over `ranks`, which outlives the post.
  explicit PeerMessenger(const mpi::Communicator& ranks);

  /// For each rank, a number that it has in common with those whose memory it can share.
  [[nodiscard]] const std::vector<int>& nodes() const { return nodes_; }
  [[nodiscard]] MemoryHandle doorbell_handle() const { return own_.handle(); }
  os::Doorbell& doorbell() { return doorbell_in(own_).doorbell; }

  void send(int rank, Bytes message);
  std::optional<Bytes> receive();
  /// Whether a message is on its way out, or known to be on its way in.
  bool is_busy();
  /// Whether messages can come without a ring.
  [[nodiscard]] bool has_far_ranks() const { return neighbours_.size() + 1 < nodes_.size(); }

 private:
  struct PeerDoorbell {
    os::Doorbell doorbell;
    std::atomic<std::int64_t> messages;  ///< Sent by neighbours and not yet received.
  };
  static PeerDoorbell& doorbell_in(const os::SharedMemory& memory);

  mpi::Mailbox mailbox_;
  os::SharedMemory own_;
  std::vector<int> nodes_;
  std::map<int, os::SharedMemory> neighbours_;
};

}  // namespace sluice::internal::daemon
