#pragma once

#include "daemon/loop/engine.hpp"
#include "protocol/mpi/mailbox.hpp"
#include "protocol/os/doorbell.hpp"
#include "protocol/os/shared_memory.hpp"
#include "protocol/os/watchdog.hpp"

namespace sluice::daemon {

/// A front's MPI connections to its contexts, with their channels and their memory.
class Connections {
 public:
  /// All three outlive the connections. `port` counts on the lead alone.
  Connections(const mpi::Communicator& fronts, os::Doorbell& doorbell, os::Watchdog& watchdog,
              std::string port)
      : fronts_(fronts), doorbell_(doorbell), watchdog_(watchdog), port_(std::move(port)) {}
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  ~Connections();

  /// Collective over the fronts. Gives the context's inbox.
  Memory accept(const Open& open);
  /// Opens the channels of the clients that have come since the last call, and tells whether any had.
  bool attach_arrivals(Engine& engine, Host& host);
  void retire(const Retire& retire);

  /// Whether a client is still to attach, or pushes: neither can ring the doorbell.
  [[nodiscard]] bool awaits_arrivals() const;
  [[nodiscard]] bool has_pushers() const;

 private:
  struct Connection {
    Open open;
    mpi::Communicator clients;
    mpi::Mailbox arrivals{clients, mpi::Tag::attach, mpi::Tag::attach};
    std::optional<os::SharedMemory> inbox{};
    std::vector<os::SharedMemory> staging{};
    std::vector<std::unique_ptr<Channel>> channels{};
    std::int32_t arrived = 0;
    bool has_warned = false;

    [[nodiscard]] bool has_pushers() const { return channels.size() > staging.size(); }
  };

  void attach(Connection& connection, const mpi::Letter& letter, Engine& engine, Host& host);

  const mpi::Communicator& fronts_;
  os::Doorbell& doorbell_;
  os::Watchdog& watchdog_;
  std::string port_;
  std::map<ContextId, std::unique_ptr<Connection>> connections_;
};

}  // namespace sluice::daemon
