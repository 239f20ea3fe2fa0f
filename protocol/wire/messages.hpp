#pragma once

#include <span>
#include <variant>

#include "protocol/wire/calls.hpp"

/// What a client rank and its front say to each other over their channel.
/// A change to any of these needs a new protocol_version.
namespace sluice::internal {

/// What a rank's input and output have cost it.
struct Usage {
  Duration in_library{};
  Duration waiting_for_buffer{};
  Duration waiting_for_window{};  ///< For the daemon to answer earlier calls, of which it holds only so many.
  Duration waiting_for_tickets{};
};

/// One bar of the timeline. `start` counts from the Unix epoch, so that hosts can be compared.
struct TraceEvent {
  std::string name;
  Duration start{};
  Duration length{};

  /// For something that has just ended.
  static TraceEvent lasting(std::string_view name, Duration length) {
    return {std::string(name), std::chrono::system_clock::now().time_since_epoch() - length, length};
  }
};

// Notes: from a client rank to its front.

/// A call, and who makes it.
struct Request {
  Call call;
  Scope scope = Scope::context;
  Usage usage{};  ///< What this rank's input and output have cost it so far.
};
/// The rank has been blocked for `waited` with no progress.
struct Stalled {
  std::string activity;
  Duration waited{};
  bool expired = false;
  std::int64_t control_request = 0;  ///< If it is waiting for one's verdict.
};
struct Abort {
  std::string reason;
};
struct TraceBatch {
  std::vector<TraceEvent> spans;
};
/// The last word on a channel.
struct CloseChannel {};
/// Staging space for a read's next pieces. Without any, the rank wants no more of them.
struct ReadBuffer {
  ReadId read = 0;
  std::optional<Extent> extent;
};
enum class Severity : std::uint8_t { debug, info, warning, error };
constexpr bool is_valid(Severity severity) { return severity <= Severity::error; }
/// For the daemon's log.
struct LogMessage {
  Severity severity = Severity::info;
  std::string text;
};
/// Asks to be StatusText: the daemon's status or, without `is_for_status`, only that earlier remarks have
/// arrived.
struct StatusRequest {
  bool is_for_status = false;
};
using ClientMessage = std::variant<Request, Stalled, Abort, TraceBatch, CloseChannel, ReadBuffer, LogMessage,
                                   StatusRequest, ControlRequest, EventsReceived>;

// Replies: from a front to a client rank.

/// The rank's oldest unanswered request is done, and its staged pieces are free.
struct RequestDone {
  std::optional<Failure> failure;
  std::optional<std::int32_t> spread{};  ///< Only the answer to a PlanLayout has it. See FlowLimits.
};
/// The context has failed. What all ranks had committed is still being written.
struct ContextFailing {
  Failure failure;
};
/// The context's files are closed, and nothing more will be answered.
struct ContextEnded {
  bool is_orderly = false;  ///< All ranks at this front have said goodbye, so all are about to take leave.
};
/// The read's file is not there yet, and its `wait_for` runs from now.
struct ReadWaiting {
  ReadId read = 0;
};
/// The end of a read that has failed or has no values to come. Any other goes on until it is
/// ReadBufferReleased.
struct ReadLocated {
  ReadId read = 0;
  std::variant<Failure, Header, ReadRegion> result;
};
/// The rank's piece of `slab` is in the room, at this offset in the staging buffer.
struct ReadDelivered {
  ReadId read = 0;
  Range slab;
  std::int64_t offset = 0;
};
/// Nothing more will land in the room. Unless this is the read's end, it needs another.
struct ReadBufferReleased {
  ReadId read = 0;
  bool is_end = false;
  std::optional<Failure> failure{};
};
using ReadReply = std::variant<ReadWaiting, ReadLocated, ReadDelivered, ReadBufferReleased>;
struct StatusText {
  std::string text{};
};
/// To ranks that have Stalled for a good reason, such as an operator's pause: the deadline starts anew.
struct ResetDeadline {};
using Reply = std::variant<RequestDone, ContextFailing, ContextEnded, ReadReply, StatusText, ResetDeadline,
                           ControlReply, Event>;

Bytes encode_client_message(const ClientMessage& message);
ClientMessage decode_client_message(std::span<const std::byte> bytes);
Bytes encode_reply(const Reply& reply);
Reply decode_reply(std::span<const std::byte> bytes);
std::int64_t encoded_size(const Schema& schema);

}  // namespace sluice::internal
