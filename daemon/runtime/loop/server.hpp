#pragma once

#include "daemon/runtime/control/contact_file.hpp"
#include "daemon/runtime/control/status_thread.hpp"
#include "daemon/runtime/loop/connections.hpp"
#include "daemon/runtime/loop/launch_monitor.hpp"
#include "daemon/runtime/loop/logger.hpp"
#include "daemon/runtime/loop/mappings.hpp"
#include "daemon/runtime/loop/peer_messenger.hpp"
#include "daemon/runtime/loop/setup.hpp"
#include "daemon/runtime/loop/trace_writer.hpp"
#include "daemon/storage/disk/disk_storage.hpp"
#include "protocol/platform/mpi/launch.hpp"
#include "protocol/platform/mpi/port.hpp"

namespace sluice::internal::daemon {

/// Runs one rank of a real daemon. It is the engine's Host, and has the polling loop.
class Server final : public Host {
 public:
  /// This is collective over the daemon's ranks, and fails in the same way on all. `trace_path` may be empty.
  Server(const mpi::Launch& launch, ConfigSource source, const std::string& trace_path,
         os::Watchdog& watchdog);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() override;

  /// Serves until the daemon ends. `signal` is nonzero once this rank has been told to stop. If a stream was
  /// never written and no further context can come, it prints and returns that failure. If a
  /// process of the launch has died, it closes the files and throws.
  std::optional<Failure> run(const std::atomic<int>& signal);

  /// Whether MPI_Finalize may wait for ever for a client that has died. Only the coordinator knows.
  [[nodiscard]] bool is_mpi_blocked() {
    return self_ == Topology::coordinator && engine_.coordinator().avoids_mpi();
  }

  void send(int rank, Bytes message) override { messenger_.send(rank, std::move(message)); }
  std::optional<Bytes> receive() override { return messenger_.receive(); }
  Memory accept(const AcceptContext& setup) override;
  bool is_alive(ContextId context, int rank) override {
    return control_server_.value().is_alive(context, rank);
  }
  void close_channels(const CloseChannels& action) override;
  Storage& change_role(const Topology& topology) override;
  void apply(const RankSettings& settings) override;
  ProcessStatus process_status() override;
  void respond(const Respond& response) override {
    control_server_.value().answer(response.caller, response.answer);
  }
  void log(const Log& log) override { logger_.write(log); }
  void report(const Report& report) override;
  void write_trace(const TraceTrack& track) override;

 private:
  Memory create_assembly_buffer();
  void join_partners(const Topology& topology);
  void open_control_server();
  void gather_endpoints();
  void set_connect_reply();
  void publish_contact();
  void reload();
  void check_for_deaths();
  template <class Call>
  auto run_blocking(const Call& call);
  bool poll_control(const std::atomic<int>& signal);
  [[nodiscard]] bool is_done();
  Duration longest_sleep(Duration idle);

  const mpi::Launch& launch_;
  ConfigSource source_;
  config::Settings settings_;
  RankSettings rank_settings_;
  std::string token_;
  os::Watchdog& watchdog_;
  int self_;
  PeerMessenger messenger_;
  Logger logger_;
  /// The service's fronts on a front, and the crew on a back. For a service of one rank they are the same.
  mpi::Communicator crew_comm_;
  mpi::Communicator salvage_comm_;  ///< It has the same ranks, and is only for `salvage_files`.
  LaunchMonitor monitor_;
  std::unique_ptr<DiskStorage> storage_;
  Mappings mappings_;
  std::optional<os::SharedMemory> assembly_buffer_;
  std::optional<TraceWriter> trace_;
  std::optional<mpi::Port> port_;
  std::optional<Connections> connections_;
  Engine engine_;
  std::optional<ControlServer> control_server_;
  std::optional<ContactFile> contact_file_;
  /// The coordinator has it, so that the status never waits for a write or an accept.
  std::optional<StatusThread> status_thread_;

  bool has_asked_to_stop_ = false;
  std::optional<std::string> model_death_;
  /// In an MPMD launch, this barrier completes when the other programs have ended.
  std::optional<mpi::Request> programs_ending_;
  std::optional<Time> ended_at_;
};

}  // namespace sluice::internal::daemon
