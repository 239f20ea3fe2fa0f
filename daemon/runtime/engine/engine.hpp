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

  /// Prepares the rank for its role in a new topology, together with the other ranks of its service, and
  /// returns the storage of its crew. Only a daemon that takes commands gets this call and the next.
  virtual Storage& change_role(const Topology& /*topology*/) { throw std::logic_error("the role is fixed"); }
  virtual void apply(const RankSettings& /*settings*/) {}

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

  Engine(Topology topology, int self, Policy policy, Parts parts);

  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] bool is_lead() const { return lead_.has_value(); }
  /// Each of these three may be called only on a rank with that role.
  Coordinator& coordinator() { return coordinator_.value(); }
  Lead& lead() { return lead_.value(); }
  [[nodiscard]] const Back& back() const { return back_.value(); }
  void send_to_coordinator(ToCoordinator message) {
    actions_.emplace_back(Send{Topology::coordinator, std::move(message)});
  }
  void send_to_lead(ToLead message) {
    if (topology_.is_spare(self_)) return;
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

  /// Closes all the back's files without the lead, together with its crew. The rank then does no more jobs.
  std::optional<Failure> close_back();
  /// Returns a daemon rank that another has reported as dead.
  [[nodiscard]] std::optional<int> lost_rank() const { return lost_rank_; }

  /// Whether the coordinator has ended the daemon.
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  [[nodiscard]] bool has_clients() const { return !contexts_.empty(); }
  /// Whether payload is on its way in or out. It moves only while this rank polls.
  [[nodiscard]] bool is_transferring() const { return is_transferring_; }

 private:
  struct ContextEntry {
    std::unique_ptr<FrontSession> session;
    std::map<int, Channel*> channels{};  ///< The channels that still work, by rank.
    bool has_local_mpi_client = false;
  };

  void take_roles(Storage& storage);
  void reassign(Reassign message);
  void answer(const IdleQuery& query);
  void deliver(Message message);
  void deliver(const ToFront& message);
  void accept_context(const AcceptContext& setup);
  bool receive_from_client(ContextId id, FrontSession& session, int rank, std::int64_t most_messages);
  bool poll_channels(ContextId id, ContextEntry& context);
  template <class Use>
  void with_channel(ContextId id, int rank, const Use& use);
  bool run_actions();

  Topology topology_;
  int self_;
  Policy policy_;
  Host& host_;
  Mapper& mapper_;
  Clock clock_;
  Actions actions_;
  std::optional<Coordinator> coordinator_;
  std::optional<Lead> lead_;
  AssemblyBuffer assembly_buffer_;
  std::map<ContextId, ContextEntry> contexts_;
  std::optional<Back> back_;
  std::optional<int> lost_rank_;
  bool is_transferring_ = false;
  bool has_ended_ = false;
};

}  // namespace sluice::internal::daemon
