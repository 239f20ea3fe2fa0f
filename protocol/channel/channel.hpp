#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "protocol/base/basics.hpp"

namespace sluice::internal {

/// One end of the ordered path between a client rank and its front. It carries messages both ways, and
/// payload out of the client's staging buffer and into it. No call blocks, except `sleep`.
///
/// The terms bound what is in flight: a client keeps its unanswered requests within the window, and its
/// payload stays in the staging buffer until the request is answered.
class Channel {
 public:
  struct Backlog {
    bool needs_polling = false;        ///< Something sent moves only while this end calls `progress`.
    bool sending = false;              ///< Something sent or offered has yet to leave.
    std::int64_t fetching = 0;         ///< Fetches that have not arrived. They arrive in order.
    bool has_moved = false;            ///< Some payload has left or arrived in this call.
    std::int64_t delivered_bytes = 0;  ///< Of all deliveries so far, what has left.
  };

  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  virtual ~Channel() = default;

  virtual void send(Bytes message) = 0;
  /// The same, but the other end need not be woken for it, which costs the sender more than the message does.
  /// It still looks within its polling interval.
  virtual void send_quietly(Bytes message) { send(std::move(message)); }
  virtual std::optional<Bytes> receive() = 0;

  /// The client's end: this part of the staging buffer is ready.
  virtual void offer(std::span<const std::byte> payload) = 0;
  /// The front's end, unless it shares the staging buffer: brings the next offer into `room`.
  virtual void fetch(std::span<std::byte> buffer) = 0;
  /// The front's end: throws away what is on offer, so that the client's sends can finish.
  virtual void discard_offers() = 0;

  /// The front's end, unless it shares the staging buffer: puts `payload` there, at `offset`. It has arrived
  /// before any message that is sent later.
  virtual void deliver(std::int64_t /*offset*/, std::span<const std::byte> /*payload*/) {}
  /// The client's end: whether deliveries arrive while the model makes no call,
  [[nodiscard]] virtual bool works_unattended() const { return true; }
  /// and whether any are to be expected from now on.
  virtual void expect_deliveries(bool /*expects*/) {}

  virtual Backlog progress() = 0;
  /// The client's end: waits a while for a message, having been `idle` for so long already.
  virtual void sleep(Duration idle) = 0;
};

/// How long to sleep while payload is pending, none of which has moved for `still`. Over a network, a visit
/// moves little more than a socket's buffer, so visits stay frequent for a good while.
inline Duration transfer_backoff(Duration still) {
  return std::min<Duration>(still / 16, std::chrono::milliseconds(5));
}

}  // namespace sluice::internal
