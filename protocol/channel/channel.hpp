#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "protocol/base/basics.hpp"

namespace sluice::internal {

/// One end of the ordered connection between a client rank and its front. It carries messages in both
/// directions, and payload from and to the client's staging buffer. Only `sleep` blocks.
///
/// The FlowLimits bound how much is in transit: a client keeps its unanswered requests within its window, and
/// a request's payload stays in the staging buffer until the request is answered.
class Channel {
 public:
  /// The state of the transfers, as `progress` reports it.
  struct Backlog {
    bool needs_polling = false;  ///< Something that was sent advances only while this end calls `progress`.
    bool sending = false;        ///< A message or an offered payload has not left yet.
    std::int64_t fetching = 0;   ///< The number of unfinished fetches. They finish in order.
    bool has_moved = false;      ///< Some payload has left or arrived in this call.
    std::int64_t delivered_bytes = 0;  ///< The total bytes of deliveries that have left so far.
  };

  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  virtual ~Channel() = default;

  virtual void send(Bytes message) = 0;
  /// Sends a message that others will soon follow. The other end may leave it unread until the sender sends
  /// normally, sleeps or has been silent for some milliseconds.
  virtual void send_quietly(Bytes message) { send(std::move(message)); }
  /// Returns the next message, if one has arrived.
  virtual std::optional<Bytes> receive() = 0;

  /// At the client's end, announces that this part of the staging buffer is ready to be fetched.
  virtual void offer(std::span<const std::byte> payload) = 0;
  /// At the front's end, starts to copy the next offered payload into `buffer`. It is not needed if the front
  /// shares the staging buffer.
  virtual void fetch(std::span<std::byte> buffer) = 0;
  /// At the front's end, discards the offered payloads, so that the client's sends can finish.
  virtual void discard_offers() = 0;

  /// At the front's end, copies `payload` into the staging buffer at `offset`. It arrives before any message
  /// that is sent later. It is not needed if the front shares the staging buffer.
  virtual void deliver(std::int64_t /*offset*/, std::span<const std::byte> /*payload*/) {}
  /// At the client's end, tells whether deliveries can arrive while the model is outside the library.
  [[nodiscard]] virtual bool delivers_in_background() const { return true; }
  /// At the client's end, sets whether deliveries are expected from now on.
  virtual void expect_deliveries(bool /*expects*/) {}

  /// Advances the pending transfers, and reports their state.
  virtual Backlog progress() = 0;
  /// At the client's end, waits a short time for a message. `idle` is how long the caller has waited already.
  virtual void sleep(Duration idle) = 0;
};

/// Returns how long to sleep when payload is pending and none has moved for the time `still`. Over a network
/// each poll moves little more than one socket buffer, so the sleep grows only slowly.
inline Duration transfer_backoff(Duration still) {
  return std::min<Duration>(still / 16, std::chrono::milliseconds(5));
}

}  // namespace sluice::internal
