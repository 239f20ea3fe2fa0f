#pragma once

#include "daemon/back/worker/back.hpp"
#include "daemon/coordinator/coordinator.hpp"
#include "daemon/front/front_session.hpp"
#include "daemon/lead/lead.hpp"
#include "protocol/channel/channel.hpp"

namespace sluice::internal::daemon {

/// Everything that an Engine needs from the outside world. The daemon implements it with MPI and the
/// operating system, and the simulation with plain memory.
class Host {
 public:
  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  /// These two carry the messages between daemon ranks. Messages between any two ranks keep their order.
  virtual void send(int rank, Bytes message) = 0;
  virtual std::optional<Bytes> receive() = 0;

  /// Accepts a context's connection, and returns its inbox. The host then attaches each client as it arrives.
  virtual Memory accept(const AcceptContext& setup) = 0;
  /// Whether a client rank is alive. The answer must be as recent as possible, because the engine asks just
  /// before MPI touches the client's payload.
  virtual bool is_alive(ContextId context, int rank) = 0;
  virtual void close_channels(const CloseChannels& action) = 0;

  virtual ProcessStatus process_status() = 0;
  virtual void respond(const Respond& response) = 0;
  virtual void log(const Log& log) = 0;
  virtual void report(const Report& report) = 0;
  virtual void write_trace(const TraceTrack& track) = 0;
};

/// Runs one daemon rank, in whichever roles it has. It passes the messages from the host and the channels to
/// the logic of those roles, and carries out the actions that result.
class Engine {
 public:
  struct Parts {
    Host& host;
    Storage& storage;
    Mapper& mapper;
    Clock clock;
    Memory assembly_buffer{};  ///< Without it, a front leaves all assembling to the backs.
  };

  static constexpr std::string_view death_message =
      "has died, been cut off, or exited without sluice_disconnect";

  Engine(const Topology& topology, int self, const Policy& policy, Parts parts);

  /// Each of these two may be called only on a rank with that role.
  Coordinator& coordinator() { return coordinator_.value(); }
  Lead& lead() { return lead_.value(); }
  void send_to_coordinator(ToCoordinator message) {
    actions_.emplace_back(Send{Topology::coordinator, std::move(message)});
  }
  void send_to_lead(ToLead message) {
    actions_.emplace_back(Send{topology_.service_of(self_).lead(), std::move(message)});
  }
  /// Returns this rank's status. Another thread may call it while this one is inside `do_job` or the host's
  /// `accept`.
  RankStatus status();

  /// Adds a client rank. `channel` must stay valid until the context's channels are closed. Throws if the
  /// rank is not expected.
  void attach(const Attach& attach, Channel& channel, std::optional<Memory> staging);
  /// Handles the death of a client rank.
  void lose(ContextId context, int rank);

  /// Polls every source of messages once, without blocking. Returns whether anything happened.
  bool step();
  [[nodiscard]] bool has_job() const { return back_ && back_->has_work(); }
  /// Does the back's next job, which may block. The next `step` sends the results.
  void do_job() { back_.value().work(); }
  /// Whether the back has received a job or pieces that it has not worked on yet.
  [[nodiscard]] bool awaits_job() const { return back_ && !back_->is_idle(); }

  /// Whether the coordinator has ended the daemon.
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  [[nodiscard]] bool has_clients() const { return !contexts_.empty(); }
  /// Whether payload is on its way in or out. It moves only while this rank polls.
  [[nodiscard]] bool is_transferring() const { return is_transferring_; }

 private:
  struct ContextEntry {
    std::unique_ptr<FrontSession> session;
    std::map<int, Channel*> channels{};  ///< The channels that still work, by rank.
  };

  void deliver(Message message);
  void deliver(const ToFront& message);
  void accept_context(const AcceptContext& setup);
  bool receive_from_client(ContextId id, FrontSession& session, int rank, std::int64_t most_messages);
  bool poll_channels(ContextId id, ContextEntry& context);
  template <class Use>
  void with_channel(ContextId id, int rank, const Use& use);
  bool run_actions();

  const Topology& topology_;
  int self_;
  Host& host_;
  Mapper& mapper_;
  Clock clock_;
  Actions actions_;
  std::optional<Coordinator> coordinator_;
  std::optional<Lead> lead_;
  AssemblyBuffer assembly_buffer_;
  std::map<ContextId, ContextEntry> contexts_;
  std::optional<Back> back_;
  bool is_transferring_ = false;
  bool has_ended_ = false;
};

}  // namespace sluice::internal::daemon
