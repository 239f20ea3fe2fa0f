#pragma once

#include <atomic>
#include <map>

#include "protocol/platform/mpi/mailbox.hpp"
#include "protocol/platform/os/doorbell.hpp"
#include "protocol/platform/os/shared_memory.hpp"

namespace sluice::internal::daemon {
/// Carries the messages between daemon ranks. They travel by MPI, which cannot wake a sleeping process, so a
/// sender on the same host also rings the receiver's doorbell.
class PeerMessenger {
 public:
  /// This is collective over `ranks`, which must outlive the messenger.
  explicit PeerMessenger(const mpi::Communicator& ranks);

  /// Returns a node number for each rank. Ranks with the same number can share memory.
  [[nodiscard]] const std::vector<int>& nodes() const { return nodes_; }
  [[nodiscard]] MemoryHandle doorbell_handle() const { return own_.handle(); }
  os::Doorbell& doorbell() { return doorbell_in(own_).doorbell; }

  void send(int rank, Bytes message);
  std::optional<Bytes> receive();
  /// Whether a message is on its way out, or known to be on its way in.
  bool is_busy();
  /// Whether some ranks are on other nodes, so that their messages come without ringing the doorbell.
  [[nodiscard]] bool has_far_ranks() const { return neighbours_.size() + 1 < nodes_.size(); }

 private:
  struct PeerDoorbell {
    os::Doorbell doorbell;
    /// The number of messages that ranks on this node have sent, and that have not been received yet.
    std::atomic<std::int64_t> messages;
  };
  static PeerDoorbell& doorbell_in(const os::SharedMemory& memory);

  mpi::Mailbox mailbox_;
  os::SharedMemory own_;
  std::vector<int> nodes_;
  std::map<int, os::SharedMemory> neighbours_;
};

}  // namespace sluice::internal::daemon
