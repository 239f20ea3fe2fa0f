#pragma once

#include <spdlog/fwd.h>

#include "config/settings.hpp"
#include "daemon/control/door.hpp"
#include "daemon/file/disk_storage.hpp"
#include "daemon/loop/connections.hpp"
#include "daemon/loop/mappings.hpp"
#include "daemon/loop/post.hpp"
#include "daemon/loop/trace.hpp"
#include "protocol/mpi/launch.hpp"
#include "protocol/mpi/port.hpp"

namespace sluice::daemon {

/// One rank of a real daemon: the engine's host, and the polling loop around it.
class Server final : public Host {
 public:
  /// Collective over the daemon's ranks, and fails alike on all. `trace_path` may be empty.
  Server(const mpi::Launch& launch, config::Settings settings, const std::string& trace_path,
         os::Watchdog& watchdog);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() override;

  /// Serves until the daemon ends. `signal` is nonzero once this rank has been told to stop.
  void run(const std::atomic<int>& signal);

  void send(int rank, Bytes message) override { post_.send(rank, std::move(message)); }
  std::optional<Bytes> receive() override { return post_.receive(); }
  Memory accept(const Open& open) override { return connections_.value().accept(open); }
  bool is_alive(ContextId context, int rank) override { return door_.value().is_alive(context, rank); }
  void retire(const Retire& retire) override { connections_.value().retire(retire); }
  void log(const Log& log) override;
  void report(const Report& report) override;
  void draw(const Track& track) override;

 private:
  void open_doors();
  void publish_contact(const Contact& contact);
  bool poll_control(const std::atomic<int>& signal);
  [[nodiscard]] bool is_done();
  Duration longest_sleep(Duration idle);

  const mpi::Launch& launch_;
  config::Settings settings_;
  os::Watchdog& watchdog_;
  int self_;
  Post post_;
  Roster roster_;
  std::shared_ptr<spdlog::logger> logger_;
  mpi::Communicator team_;  ///< The fronts, or the crew. A lone rank is both.
  DiskStorage storage_;
  Mappings mappings_;
  std::optional<Trace> trace_;
  std::optional<mpi::Port> port_;
  std::optional<Door> door_;
  std::optional<Connections> connections_;
  Engine engine_;

  std::string token_;
  bool has_published_ = false;
  bool has_asked_to_stop_ = false;
  std::optional<mpi::Request> programs_ending_;  ///< Under MPMD, until they have.
  std::optional<Time> ended_at_;
};

}  // namespace sluice::daemon
