#pragma once

#include "daemon/runtime/engine/engine.hpp"
#include "daemon/runtime/loop/logger.hpp"
#include "daemon/runtime/loop/mappings.hpp"
#include "daemon/runtime/loop/peer_messenger.hpp"
#include "daemon/runtime/loop/setup.hpp"
#include "daemon/storage/disk/disk_storage.hpp"

namespace sluice::internal::daemon {

/// Runs an Engine inside a client rank, for one context. The engine is that rank's front, and one of the
/// backs.
class LocalEngine final : public Host {
 public:
  /// Everything here must outlive the engine.
  struct Parts {
    const config::Settings& settings;
    const Attach& attach;
    const os::SharedMemory& staging;
    const Logger& logger;
    os::Watchdog& watchdog;
  };

  /// This is collective over `ranks`. With `is_quiet`, the engine logs only warnings and errors.
  LocalEngine(const mpi::Communicator& ranks, const std::string& name, Parts parts, bool is_quiet);
  LocalEngine(const LocalEngine&) = delete;
  LocalEngine& operator=(const LocalEngine&) = delete;
  ~LocalEngine() override;

  [[nodiscard]] const FlowLimits& flow_limits() const { return flow_limits_.value(); }
  /// Queues a message from the client.
  void add(Bytes message) { channel_.requests.push_back(std::move(message)); }
  std::deque<Bytes>& replies() { return channel_.replies; }

  /// Runs one step of the engine, and one job if any is ready. Returns whether anything happened.
  bool work();
  void sleep(Duration idle);
  /// Works until nothing is left to do or to send, or until the other ranks have been silent for too long.
  void run_until_idle();
  /// Tells the other ranks, without blocking, that this rank has come to disconnect.
  void begin_disconnect();
  /// Returns the status as JSON. The other ranks may be outside the library, so their part of it dates from
  /// when they connected.
  std::string status();

  void send(int rank, Bytes message) override { messenger_.send(rank, std::move(message)); }
  std::optional<Bytes> receive() override { return messenger_.receive(); }
  Memory accept(const AcceptContext& setup) override;
  bool is_alive(ContextId /*context*/, int /*rank*/) override { return true; }
  void close_channels(const CloseChannels& action) override { has_ended_in_order_ = action.is_orderly; }
  ProcessStatus process_status() override;
  void respond(const Respond& /*response*/) override {}
  void log(const Log& log) override;
  void report(const Report& report) override;
  void write_trace(const TraceTrack& /*track*/) override {}

 private:
  /// The front's end of the channel, which is just two queues.
  class FrontEnd final : public Channel {
   public:
    void send(Bytes message) override { replies.push_back(std::move(message)); }
    std::optional<Bytes> receive() override;
    void offer(std::span<const std::byte> /*payload*/) override {}
    void fetch(std::span<std::byte> /*destination*/) override {}
    void discard_offers() override {}
    Backlog progress() override { return {}; }
    void sleep(Duration /*idle*/) override {}

    std::deque<Bytes> requests;
    std::deque<Bytes> replies;
  };

  Parts parts_;
  bool is_quiet_;
  mpi::Communicator peers_;
  mpi::Communicator crew_;
  PeerMessenger messenger_;
  Topology topology_;
  DaemonStatus daemon_status_;
  DiskStorage storage_;
  Mappings mappings_;
  FrontEnd channel_;
  Engine engine_;
  std::optional<FlowLimits> flow_limits_;
  std::optional<mpi::Request> all_leaving_;
  bool has_ended_in_order_ = false;
};

}  // namespace sluice::internal::daemon
