#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "protocol/channel/channel.hpp"
#include "protocol/mpi/mailbox.hpp"

namespace sluice::protocol {

/// A channel of nonblocking MPI messages. MPI moves a large send only while its sender is inside MPI, so the
/// client's end has a thread that does that while the model computes, and sleeps when nothing is pending.
class PushChannel final : public Channel {
 public:
  enum class End : std::uint8_t { client, client_with_thread, front };

  /// `communicator` outlives the channel, and `peer` is the other end's rank in it.
  PushChannel(End end, const mpi::Communicator& communicator, int peer);
  PushChannel(const PushChannel&) = delete;
  PushChannel& operator=(const PushChannel&) = delete;
  ~PushChannel() override;

  void send(Bytes message) override;
  std::optional<Bytes> receive() override;
  void offer(std::span<const std::byte> payload) override;
  void fetch(std::span<std::byte> room) override;
  void discard_offers() override;
  Backlog progress() override;
  void sleep(Duration idle) override;

 private:
  Backlog move_along();
  void run_thread();

  const mpi::Communicator& communicator_;
  int peer_;

  std::mutex mutex_;
  std::condition_variable work_;
  mpi::Mailbox messages_;
  mpi::Mailbox discarded_;
  std::deque<mpi::Request> offers_;
  std::deque<mpi::Request> fetches_;
  Time last_movement_;
  std::optional<Failure> thread_failure_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace sluice::protocol
