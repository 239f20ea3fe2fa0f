#pragma once

#include "daemon/control/contact_file.hpp"
#include "daemon/control/deputy.hpp"
#include "daemon/file/disk_storage.hpp"
#include "daemon/loop/connections.hpp"
#include "daemon/loop/logbook.hpp"
#include "daemon/loop/mappings.hpp"
#include "daemon/loop/post.hpp"
#include "daemon/loop/setup.hpp"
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
  /// Prints and gives the failure if a stream was never written, and no context can come any more.
  std::optional<Failure> run(const std::atomic<int>& signal);

  void send(int rank, Bytes message) override { post_.send(rank, std::move(message)); }
  std::optional<Bytes> receive() override { return post_.receive(); }
  Memory accept(const Open& open) override;
  bool is_alive(ContextId context, int rank) override { return door_.value().is_alive(context, rank); }
  void retire(const Retire& retire) override;
  Vitals vitals() override;
  void respond(const Respond& response) override { door_.value().answer(response.caller, response.answer); }
  void log(const Log& log) override { logbook_.write(log); }
  void report(const Report& report) override;
  void draw(const Track& track) override;

 private:
  void open_doors(const std::string& token);
  void welcome(const std::string& token);
  void announce(const std::string& token);
  template <class Call>
  auto covered(const Call& call);
  bool poll_control(const std::atomic<int>& signal);
  [[nodiscard]] bool is_done();
  Duration longest_sleep(Duration idle);

  const mpi::Launch& launch_;
  config::Settings settings_;
  os::Watchdog& watchdog_;
  int self_;
  Post post_;
  Roster roster_;
  Logbook logbook_;
  mpi::Communicator team_;  ///< The service's fronts, or the crew. A lone rank is both.
  DiskStorage storage_;
  Mappings mappings_;
  std::optional<Trace> trace_;
  std::optional<mpi::Port> port_;
  std::optional<Connections> connections_;
  Engine engine_;
  std::optional<Door> door_;
  std::optional<ContactFile> contact_file_;
  std::optional<Deputy> deputy_;  ///< At the desk, so that the status never waits for a write or an accept.

  bool has_asked_to_stop_ = false;
  std::optional<mpi::Request> programs_ending_;  ///< Under MPMD, until they have.
  std::optional<Time> ended_at_;
};

}  // namespace sluice::daemon
