#pragma once

#include "daemon/core/alignment/log_aggregator.hpp"
#include "daemon/front/read_session.hpp"
#include "protocol/channel/channel.hpp"

namespace sluice::internal::daemon {

/// Serves one context at one front. It aligns the clients' requests into steps. For each step it fetches the
/// payload of remote clients, sends the step to the lead, and routes the pieces to the backs. The clients get
/// their answers in order.
class FrontSession {
 public:
  /// `inbox` belongs to this context alone, so a stopped client blocks no other context.
  FrontSession(const Topology& topology, int self, AcceptContext setup, Memory inbox,
               AssemblyBuffer& assembly_buffer, Clock clock, Actions& actions);
  FrontSession(const FrontSession&) = delete;
  FrontSession& operator=(const FrontSession&) = delete;
  ~FrontSession() = default;

  /// Adds a client. `staging` is the client's buffer, if it is in memory that this front shares.
  void attach(const Attach& attach, std::optional<Memory> staging);
  /// Handles a message from a client. Throws if the client breaks the protocol.
  void receive(int rank, ClientMessage client_message);
  /// Records how far the payload on the client's channel has moved.
  void note_backlog(int rank, const Channel::Backlog& backlog);
  /// Records that the rank has died or that its channel has broken. This fails the context, unless the rank
  /// had already left.
  void lose(int rank, const std::string& how);
  /// Asks the lead to fail the context.
  void report_failure(const Failure& failure);

  void receive(const Dispatch& dispatch);
  void receive(const StepOutcome& outcome);
  void receive(const StallQuery& query);
  void receive(const RelayToClient& relay) {
    actions_.emplace_back(SendToClient{setup_.context, relay.rank, relay.reply});
  }
  void receive(const Broadcast& broadcast) { send_to_clients(broadcast.reply); }
  void receive(const HaltContext& halt);
  void receive(const ContextFinished& finished);
  /// Passes any message about a read to the ReadSession.
  template <class AboutRead>
  void receive(const AboutRead& message) {
    if (is_finished()) return;
    const Time start = clock_();
    read_session_.receive(message);
    busy_ += clock_() - start;
  }

  /// Does all the work that the messages so far have made possible.
  void advance();
  [[nodiscard]] bool is_halted() const { return halt_.has_value(); }
  [[nodiscard]] bool is_finished() const { return stage_ == Stage::finished; }
  [[nodiscard]] bool has_left(int rank) const { return clients_[index_of_rank_.at(rank)].has_left; }
  [[nodiscard]] FrontSessionStatus status() const;
  [[nodiscard]] const std::string& name() const { return setup_.name; }
  /// Whether values that have been read are still on their way to remote clients.
  [[nodiscard]] bool is_delivering() const { return read_session_.is_sending(); }
  /// Whether any client has died. The others will then die soon, and MPI cannot survive receiving payload
  /// from a dead peer.
  [[nodiscard]] bool has_loss() const { return has_loss_; }

 private:
  /// The session's life cycle. It only moves forward, and may skip stages.
  enum class Stage : std::uint8_t {
    running,
    broken,    ///< The clients have disagreed. The front takes no more requests, and waits for HaltContext.
    halting,   ///< The context has failed, but what remote clients had committed may still arrive.
    draining,  ///< No more requests are taken. Those that are complete are still sent to the lead.
    drained,   ///< The lead knows that nothing more will come from this front.
    finished,  ///< The files are closed, and only the channels are left to close.
  };
  /// A step whose clients have not been answered yet.
  struct Pending {
    enum class Stage : std::uint8_t { aligned, fetching, submitted, done };
    Router::Checked checked;
    Stage stage = Stage::aligned;
    Extent in_inbox{};
    RequestDone answer{};
    std::shared_ptr<const Memory> assembled{};
  };

  void enter(Stage stage);
  [[nodiscard]] bool takes_requests() const { return stage_ == Stage::running || stage_ == Stage::halting; }
  [[nodiscard]] bool has_payload_stalled(Time time) const;
  void drain();
  void close_channels_if_due();
  void add_request(std::size_t index, Request request);
  void align();
  bool start_fetch(Pending& pending);
  [[nodiscard]] std::optional<int> awaited_rank() const;
  void fetch_and_submit();
  void answer_done_steps();
  void send_to_clients(const Reply& reply);
  void send_to_lead(ToLead message);
  void note_busy(std::string_view activity, Time start);
  void forward_logs(Time time);

  const Topology& topology_;
  int self_;
  AcceptContext setup_;
  Clock clock_;
  Actions& actions_;

  std::vector<Client> clients_;  ///< The clients, in the aligner's order.
  /// Maps a rank to its index in `clients_`.
  std::map<int, std::size_t> index_of_rank_;
  Aligner aligner_;
  bool has_changes_ = false;
  std::map<std::int32_t, Router> routers_;  ///< The key is Participants::rank.
  AssemblyBuffer& assembly_buffer_;
  Memory inbox_;
  Arena inbox_arena_;
  ReadSession read_session_;

  std::deque<Pending> pending_;
  /// The number of steps answered so far, which is also the number of the first pending step.
  std::int64_t answered_ = 0;
  std::size_t arrived_ = 0;  ///< How many of the pending steps have all their payload here.
  Time fetching_since_;
  /// Since when the values of reads have kept a halted context's next step out of the inbox.
  std::optional<Time> delivering_since_;
  Duration busy_{};

  LogAggregator log_aggregator_;
  Stage stage_ = Stage::running;
  Time stage_start_;
  Time last_message_time_;
  std::optional<Failure> halt_;  ///< Why the context has failed. A rank that attaches late is told too.
  bool has_closed_ = false;      ///< All clients have called CloseContext.
  bool has_loss_ = false;
};

}  // namespace sluice::internal::daemon
