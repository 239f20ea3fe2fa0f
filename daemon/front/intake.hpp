#pragma once

#include "daemon/front/delivery.hpp"
#include "protocol/channel/channel.hpp"

namespace sluice::daemon {

/// One context at one front. Each step that its clients agree on is fetched, if they push their payload,
/// offered to the lead, routed to the backs, and answered, always in order.
class Intake {
 public:
  /// `inbox` is this context's own, so a stopped client holds up nobody else.
  Intake(const Roster& roster, int self, Open open, Memory inbox, Clock clock, Actions& actions);
  Intake(const Intake&) = delete;
  Intake& operator=(const Intake&) = delete;
  ~Intake() = default;

  /// `staging` is the client's buffer if this front shares it.
  void attach(int rank, std::optional<Memory> staging, std::int64_t buffer_bytes);
  /// Throws if the client breaks the protocol.
  void receive(int rank, Note note);
  void note_backlog(int rank, const Channel::Backlog& backlog);
  /// The rank has died, or its channel has broken.
  void lose(int rank, const std::string& how);
  void complain(const Failure& failure);

  void receive(const Dispatch& dispatch);
  void receive(const Outcome& outcome);
  void receive(Stall stall);
  void receive(const Halt& halt);
  void receive(const Finished& finished);
  /// Any of the messages about a read.
  template <class AboutRead>
  void receive(const AboutRead& message) {
    if (is_finished()) return;
    const Time start = clock_();
    delivery_.receive(message);
    busy_ += clock_() - start;
  }

  /// Does whatever has become possible.
  void advance();
  [[nodiscard]] bool is_finished() const { return finished_at_.has_value(); }
  [[nodiscard]] bool is_delivering() const { return delivery_.is_sending(); }
  /// Whether any client has died. The others are about to, and MPI cannot survive a dead peer's payload.
  [[nodiscard]] bool has_loss() const { return has_loss_; }

 private:
  struct Pending {
    enum class Stage : std::uint8_t { aligned, fetching, offered, dispatched, done };
    Router::Checked checked;
    Stage stage = Stage::aligned;
    Extent in_inbox{};
    std::optional<Failure> failure{};
  };

  void take(std::size_t member, Request request);
  void align();
  bool start_fetch(Pending& pending);
  [[nodiscard]] std::optional<int> awaited_rank() const;
  void fetch_and_offer();
  void answer();
  void tell_all(const Reply& reply);
  void to_lead(ToLead message);
  void account(std::string_view activity, Time start);
  Pending& oldest_at(Pending::Stage stage);

  const Roster& roster_;
  int self_;
  Open open_;
  Clock clock_;
  Actions& actions_;

  std::vector<Client> clients_;  ///< In the aligner's order.
  std::map<int, std::size_t> members_;
  Aligner aligner_;
  bool has_news_ = false;
  std::map<std::int32_t, Router> routers_;  ///< By party.
  Memory inbox_;
  Arena inbox_arena_;
  Delivery delivery_;

  std::deque<Pending> pending_;
  std::size_t arrived_ = 0;  ///< How many of them have all their payload here.
  Time fetching_since_;
  Duration busy_{};

  std::optional<Failure> halt_;
  Time last_heard_;
  bool takes_requests_ = true;
  bool has_said_goodbye_ = false;
  bool has_loss_ = false;
  bool is_drained_ = false;
  std::optional<Time> finished_at_;
};

}  // namespace sluice::daemon
