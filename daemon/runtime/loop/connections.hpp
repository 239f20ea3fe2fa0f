#pragma once

#include "daemon/runtime/control/control_server.hpp"
#include "protocol/platform/mpi/window.hpp"
#include "protocol/platform/os/doorbell.hpp"
#include "protocol/platform/os/shared_memory.hpp"
#include "protocol/platform/os/watchdog.hpp"

namespace sluice::internal::daemon {

/// Owns a front's connections to its contexts, with their channels and their memory.
class Connections {
 public:
  /// Everything here must outlive the connections.
  struct Parts {
    const mpi::Communicator& fronts;  ///< The fronts of this service.
    const mpi::Communicator& launch_comm;
    os::Doorbell& doorbell;
    os::Watchdog& watchdog;
  };

  /// Without a `port`, contexts connect through the launch's communicator. The port's name matters only on
  /// the lead.
  Connections(Parts parts, std::optional<std::string> port) : parts_(parts), port_(std::move(port)) {}
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  ~Connections();

  /// Accepts a context, and returns its inbox. If the context has a CommSetup, this is collective over the
  /// fronts.
  Memory accept(const AcceptContext& setup);
  /// Opens the channels of the clients that have arrived since the last call. Returns whether any had.
  bool attach_arrivals(ControlServer& control_server, Engine& engine, Host& host);
  /// Closes a context's channels and frees its memory. Returns any failure of MPI while disconnecting.
  std::optional<Failure> close_channels(const CloseChannels& action);

  /// Whether any client does not use shared memory. Such a client cannot ring the doorbell.
  [[nodiscard]] bool has_remote_clients() const;

 private:
  struct Connection {
    AcceptContext setup;
    mpi::Communicator comm{};
    std::optional<mpi::Window> window{};
    std::optional<os::SharedMemory> inbox{};
    std::vector<os::SharedMemory> staging{};
    std::vector<std::unique_ptr<Channel>> channels{};
    std::int32_t arrived = 0;
    bool has_mpi_channels = false;
  };

  void join(Connection& connection, const CommSetup& comm_setup) const;
  std::unique_ptr<Channel> open_remote_channel(Connection& connection, ControlServer::Arrival arrival,
                                               Host& host);
  void attach(Connection& connection, ControlServer::Arrival arrival, Engine& engine, Host& host);

  Parts parts_;
  std::optional<std::string> port_;
  std::map<ContextId, Connection> connections_;
};

}  // namespace sluice::internal::daemon
