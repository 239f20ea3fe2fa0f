#pragma once

#include <memory>

#include "client/api/hints.hpp"
#include "client/api/process.hpp"
#include "client/context/link.hpp"
#include "protocol/control_line.hpp"
#include "protocol/os/shared_memory.hpp"

namespace sluice::client {

/// A model's link to the daemon. Constructing it is the handshake, which is collective: it succeeds on every
/// rank, or throws the same Error on all.
class Connection final : public Link {
 public:
  Connection(MPI_Comm ranks, const char* name, MPI_Info hints, std::optional<Process::Lobby> lobby);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  /// Without `part`, whatever MPI may still use is left to it.
  ~Connection() override;

  [[nodiscard]] const Agreement& agreement() const { return agreement_; }
  /// Disconnects. Nothing may be pending on the channel.
  void part();

  Channel& channel() override { return *channel_; }
  std::span<std::byte> staging_buffer() override { return memory_->bytes().subspan(staging_offset_); }
  void populate(Extent extent) override { memory_->populate({staging_offset_ + extent.offset, extent.size}); }
  bool daemon_has_gone() override { return lifeline_ && lifeline_->daemon_has_gone(); }
  Time time() override { return now(); }

 private:
  struct Greeting {
    std::string name;
    Contact contact;
    Welcome welcome;
    bool via_lobby = false;
  };

  template <class Result, class Action>
  Result from_first_rank(const Action& action);
  Answer ask(const Question& question);
  Greeting knock(const ConnectHints& hints);
  void choose_front(const Greeting& greeting, const ConnectHints& hints);
  Terms enter(const Welcome& welcome);
  void open_channel(ContextId context);

  std::optional<Process::Lobby> lobby_;
  Agreement agreement_;
  mpi::Communicator ranks_;
  std::optional<ControlLine> lead_line_;  ///< Rank 0's. It stays open, as a lifeline to the lead.
  std::optional<ControlLine> lifeline_;

  int front_ = 0;
  std::unique_ptr<os::SharedMemory> front_doorbell_;  ///< With shm.
  std::unique_ptr<os::SharedMemory> memory_;
  std::int64_t staging_offset_ = 0;
  mpi::Communicator fronts_;
  std::unique_ptr<Channel> channel_;
};

}  // namespace sluice::client
