#pragma once

#include <span>
#include <variant>

#include "protocol/wire/calls.hpp"

/// The messages that a client rank and its front exchange over their channel. A change to any of these needs
/// a new protocol_version.
namespace sluice::internal {

/// The time that a rank has spent on input and output.
struct Usage {
  Duration in_library{};
  Duration waiting_for_buffer{};
  /// Time spent waiting for answers to earlier calls, because the daemon holds only a limited amount of them.
  Duration waiting_for_window{};
  Duration waiting_for_tickets{};
};

/// One interval in the trace. `start` counts from the Unix epoch, so that hosts can be compared.
struct TraceEvent {
  std::string name;
  Duration start{};
  Duration length{};

  /// Makes the event for something that has just ended.
  static TraceEvent lasting(std::string_view name, Duration length) {
    return {std::string(name), std::chrono::system_clock::now().time_since_epoch() - length, length};
  }
};

// Messages from a client rank to its front.

/// A call, and the scope in which it is made.
struct Request {
  Call call;
  Scope scope = Scope::context;
  Usage usage{};  ///< The time that this rank has spent on input and output so far.
};
/// The rank has been blocked for `waited` with no progress.
struct Stalled {
  std::string activity;
  Duration waited{};
  bool expired = false;              ///< Whether the whole timeout has passed.
  std::int64_t control_request = 0;  ///< The number of the control request that it is waiting for, or 0.
};
/// The rank has called sluice_abort.
struct Abort {
  std::string reason;
};
/// The rank's trace events since its last batch.
struct TraceBatch {
  std::vector<TraceEvent> spans;
};
/// The last message on a channel.
struct CloseChannel {};
/// Offers staging space for a read's next pieces. Without an extent, the rank wants no more pieces.
struct ReadBuffer {
  ReadId read = 0;
  std::optional<Extent> extent;
};
enum class Severity : std::uint8_t { debug, info, warning, error };
constexpr bool is_valid(Severity severity) { return severity <= Severity::error; }
/// A line for the daemon's log.
struct LogMessage {
  Severity severity = Severity::info;
  std::string text;
};
/// Asks for a StatusText. With `is_for_status` that holds the daemon's status. Otherwise it only confirms
/// that the earlier log messages have arrived.
struct StatusRequest {
  bool is_for_status = false;
};
using ClientMessage = std::variant<Request, Stalled, Abort, TraceBatch, CloseChannel, ReadBuffer, LogMessage,
                                   StatusRequest, ControlRequest, EventsReceived>;

// Replies from a front to a client rank.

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
  /// All ranks at this front have sent CloseContext, so all are about to disconnect.
  bool is_orderly = false;
};
/// The read's file does not exist yet, and its `wait_for` starts now.
struct ReadWaiting {
  ReadId read = 0;
};
/// The result of looking for a read's target. It ends a read that has failed or has no values to come. Any
/// other read continues until a ReadBufferReleased ends it.
struct ReadLocated {
  ReadId read = 0;
  std::variant<Failure, Header, ReadRegion> result;
};
/// The rank's piece of `slab` has arrived in its read buffer, at this offset in the staging buffer.
struct ReadDelivered {
  ReadId read = 0;
  Range slab;
  std::int64_t offset = 0;
};
/// Nothing more will arrive in the read buffer. Unless this is the read's end, the rank must offer another.
struct ReadBufferReleased {
  ReadId read = 0;
  bool is_end = false;
  std::optional<Failure> failure{};
};
using ReadReply = std::variant<ReadWaiting, ReadLocated, ReadDelivered, ReadBufferReleased>;
/// The reply to a StatusRequest.
struct StatusText {
  std::string text{};
};
/// Restarts the timeout of a rank that has sent Stalled but is waiting for a good reason, such as an
/// operator's pause.
struct ResetDeadline {};
using Reply = std::variant<RequestDone, ContextFailing, ContextEnded, ReadReply, StatusText, ResetDeadline,
                           ControlReply, Event>;

Bytes encode_client_message(const ClientMessage& message);
ClientMessage decode_client_message(std::span<const std::byte> bytes);
Bytes encode_reply(const Reply& reply);
Reply decode_reply(std::span<const std::byte> bytes);
std::int64_t encoded_size(const Schema& schema);

}  // namespace sluice::internal
