#pragma once

#include "client/context/link.hpp"
#include "protocol/wire/messages.hpp"

namespace sluice::internal::client {

/// A rank's channel to its front, and the state of the context as far as this rank knows it. A broken channel
/// or a dead daemon becomes the context's failure, so no function here throws for those.
class FrontConnection {
 public:
  using ReplyHandler = std::function<void(Reply)>;

  /// `link` and `setup` outlive the connection. `on_reply` gets every reply, and may send.
  FrontConnection(Link& link, const ContextSetup& setup, ReplyHandler on_reply)
      : link_(link), setup_(setup), on_reply_(std::move(on_reply)) {}

  /// Call this before each send, because MPI may never return from a send to a dead peer.
  void check_daemon_alive();
  /// Sends a request with the staged data that it refers to. A quiet one does not wake the front.
  void send(Bytes request, std::span<const Extent> payload, bool is_quiet);
  void send(const ClientMessage& message);
  /// Whether the last request advances only while this rank polls.
  [[nodiscard]] bool needs_polling() const { return backlog_.needs_polling; }

  /// Handles the replies that have arrived, and returns whether any counts as progress. An event does not.
  bool poll();
  /// Sleeps until a reply may have come. The longer it has been quiet, the longer it may sleep.
  void sleep(Duration quiet_for);
  /// Closes the channel, once all that was sent has left.
  void close();

  /// Fails the context on this rank. The caller tells the daemon.
  void fail(const Failure& failure) { keep_first(failure_, failure); }
  /// Fails the context on this rank, and stops using the channel.
  void cut_off(const Failure& failure);
  [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }
  /// Whether the daemon will answer nothing more.
  [[nodiscard]] bool has_ended() const { return state_ != State::open; }
  /// How the context ended, if the channel was closed with nothing pending.
  [[nodiscard]] std::optional<ContextEnded> closing_state() const {
    return state_ == State::closed ? std::optional(ending_) : std::nullopt;
  }

 private:
  enum class State : std::uint8_t {
    open,
    ended,    ///< The daemon has closed the context's files.
    closed,   ///< This rank has also closed the channel.
    cut_off,  ///< The daemon cannot be reached.
  };

  template <class Action>
  void on_channel(const Action& action);
  bool take_replies();
  void finish_sending();

  Link& link_;
  const ContextSetup& setup_;
  ReplyHandler on_reply_;
  State state_ = State::open;
  std::optional<Failure> failure_;
  ContextEnded ending_;
  Channel::Backlog backlog_;
  Time next_liveness_check_;
};

}  // namespace sluice::internal::client
