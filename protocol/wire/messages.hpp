#pragma once

#include <span>
#include <variant>

#include "protocol/model/reading.hpp"
#include "protocol/text/notation.hpp"
#include "protocol/wire/control_requests.hpp"

/// What a client rank and its front say to each other over their channel.
/// A change to any of these needs a new protocol_version.
namespace sluice::internal {

/// Who takes part in a call: every rank of the context, or one rank alone.
enum class Scope : std::uint8_t { context, rank };
constexpr bool is_valid(Scope scope) { return scope <= Scope::rank; }

// Calls: what every rank of a scope must say alike, and in the same order.

struct OpenContext {
  Notation notation = Notation::c;  ///< For the log. Ranks may differ in it.
  bool operator==(const OpenContext& /*other*/) const { return true; }
};
/// Asks for the memory of a layout's tables, before they are sent.
struct PlanLayout {
  Id layout = 0;
  bool is_for_reading = false;  ///< Then nobody need wait for the answer: a refusal fails the reads.
  bool operator==(const PlanLayout&) const = default;
};
struct DefineLayout {
  Id layout = 0;
  std::vector<Dimension> dimensions;
  bool is_for_reading = false;  ///< Then it has the halos in it, and ranks may overlap.
  bool operator==(const DefineLayout&) const = default;
};
/// Forgets a layout or a collection.
struct Release {
  Id id = 0;
  bool operator==(const Release&) const = default;
};
/// One record of a small variable, which the frame leaves in the place of fill if it fails. A file with fill
/// among its times could not be read at all.
struct TimeCoordinate {
  std::int32_t variable = 0;  ///< Its position in the schema.
  Bytes values;
  bool operator==(const TimeCoordinate&) const = default;
};
struct Begin {
  Id collection = 0;
  std::string path;
  std::int64_t record = next_record;
  std::optional<Schema> schema;  ///< Only when it has changed.
  /// With this the frame writes nothing. It reopens an existing file, whole or left by a crash, and cuts it
  /// to so many records.
  std::optional<std::int64_t> resumed_records{};
  std::vector<TimeCoordinate> time_coordinates{};
  bool operator==(const Begin&) const = default;
};
struct Slab {
  std::int32_t variable = 0;  ///< Its position in the schema.
  Range range;
  bool operator==(const Slab&) const = default;
};
/// Ranks cut their puts into rounds by global sizes alone, so all cut alike without talking.
struct Round {
  Id collection = 0;
  std::vector<Slab> slabs;
  std::optional<Hyperslab> within{};  ///< Of one record. The slabs then count its elements alone.
  bool operator==(const Round&) const = default;

  [[nodiscard]] Geometry geometry_of(const Variable& variable) const {
    return within ? narrowed(variable, *within).geometry() : variable.geometry();
  }
};
/// From one rank, with no matching call from the others: its frame has failed, and it sends no more rounds of
/// it.
struct FailFrame {
  Id collection = 0;
  bool operator==(const FailFrame&) const = default;
};
struct Commit {
  Id collection = 0;
  bool discard = false;  ///< The model disconnected in mid-frame.
  bool operator==(const Commit&) const = default;
};
struct Close {
  Id collection = 0;
  bool operator==(const Close&) const = default;
};
struct CloseContext {
  bool operator==(const CloseContext&) const = default;
};
/// Its answer says only that the daemon has looked for the file. From there on a read keeps no order: each
/// rank offers rooms, and gets its pieces at its own pace.
struct Read {
  ReadId id = 0;
  ReadTarget read_target;
  Id layout = no_layout;
  Decoding decoding{};
  Duration wait_for{};
  bool refresh = false;
  bool operator==(const Read&) const = default;
};
/// Attached, a rank is the others' daemon too. With this it stays in its call until none of them needs it.
struct Barrier {
  bool operator==(const Barrier&) const = default;
};
/// A file that a member of a group is going to write.
struct Definition {
  std::string path;
  Schema schema;
  bool operator==(const Definition&) const = default;
};
/// At the first step: the first files of all the streams that this context has in a group. The other members
/// then need not wait for its first record.
struct Declare {
  std::string group;
  std::vector<Definition> definitions{};
  bool operator==(const Declare&) const = default;
};
using Call = std::variant<OpenContext, PlanLayout, DefineLayout, Release, Begin, Round, FailFrame, Commit,
                          Close, CloseContext, Read, Barrier, ControlRequest, Declare>;

/// Of a call about a collection's frames or files.
std::optional<Id> collection_of(const Call& call);
/// Whether its answer is the outcome of a frame or a file.
bool has_ticket(const Call& call);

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

inline constexpr std::int64_t whole_share = std::int64_t{1} << 30;

/// A call, with this rank's own share of it.
struct Request {
  Call call;
  Scope scope = Scope::context;
  std::vector<Extent> pieces{};          ///< Round: where each slab's piece is staged.
  std::optional<Failure> failure{};      ///< FailFrame, PlanLayout, Read: what went wrong on this rank.
  std::int64_t table_bytes = 0;          ///< PlanLayout
  HeldCells held_cells{};                ///< DefineLayout
  std::vector<ArraySize> array_sizes{};  ///< Read: one, unless this rank wants no values.
  Usage usage{};                         ///< So far.
  std::int64_t share = 0;                ///< PlanLayout: what it stages of a plane, out of `whole_share`.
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
  std::int32_t spread = 1;  ///< PlanLayout: see FlowLimits.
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

Bytes encode_client_message(const ClientMessage& note);
ClientMessage decode_client_message(std::span<const std::byte> bytes);
Bytes encode_reply(const Reply& reply);
Reply decode_reply(std::span<const std::byte> bytes);
std::int64_t encoded_size(const Schema& schema);

}  // namespace sluice::internal
