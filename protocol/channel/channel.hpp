#pragma once

#include <optional>
#include <span>

#include "protocol/basics.hpp"

namespace sluice::protocol {

/// One end of the ordered path between a client rank and its front. It carries messages both ways, and
/// payload from the client's staging buffer to the front. No call blocks, except `sleep`.
///
/// The terms bound what is in flight: a client keeps its unanswered requests within the window, and its
/// payload stays in the staging buffer until the request is answered.
class Channel {
 public:
  struct Backlog {
    bool needs_us = false;      ///< Something sent moves only while this end calls `progress`.
    bool sending = false;       ///< Something sent or offered has yet to leave.
    std::int64_t fetching = 0;  ///< Fetches that have not arrived. They arrive in order.
  };

  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  virtual ~Channel() = default;

  virtual void send(Bytes message) = 0;
  virtual std::optional<Bytes> receive() = 0;

  /// The client's end: this part of the staging buffer is ready.
  virtual void offer(std::span<const std::byte> payload) = 0;
  /// The front's end, unless it shares the staging buffer: brings the next offer into `room`.
  virtual void fetch(std::span<std::byte> room) = 0;
  /// The front's end: throws away what is on offer, so that the client's sends can finish.
  virtual void discard_offers() = 0;

  virtual Backlog progress() = 0;
  /// The client's end: waits a while for a message, having been `idle` for so long already.
  virtual void sleep(Duration idle) = 0;
};

}  // namespace sluice::protocol
