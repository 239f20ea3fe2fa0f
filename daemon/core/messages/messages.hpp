#pragma once

#include "daemon/core/files/storage.hpp"
#include "daemon/core/messages/group_messages.hpp"
#include "daemon/core/messages/status.hpp"

/// What daemon ranks say to each other. A request goes
///   front -StepReady-> lead -Dispatch-> front -Pieces-> back -JobDone-> lead -StepOutcome-> front,
/// and the lead sends each back the Job as it sends the Dispatch. A slab of a read goes
///   front -SlabRequest-> lead -DispatchRead-> front -Pieces-> back -JobDone-> lead -SlabServed-> front.
namespace sluice::internal::daemon {
using JobNumber = std::int64_t;  ///< Unique in a service.
using Caller = std::int64_t;     ///< Someone at the desk's door.

inline constexpr std::int32_t all_ranks = -1;

/// Those who make a call together: all the ranks of a context, or one of them. Each party has its own ids.
struct Participants {
  ContextId context = 0;
  std::int32_t rank = all_ranks;
  auto operator<=>(const Participants&) const = default;
};

/// A request, and the client rank that made it.
struct RankRequest {
  std::int32_t rank = 0;
  Request request;
  std::int64_t step = 0;  ///< At the lead: the front's number for it.

  [[nodiscard]] std::int32_t participants() const { return request.scope == Scope::rank ? rank : all_ranks; }
};

/// A slab of a read. It says all that a back needs, so that nobody but the fronts keeps track of reads.
struct ReadSlab {
  Read read;
  FileVersion file_version;
  ReadRegion read_region;
  CrewId crew = 0;  ///< That found it.
  Range slab{};
};

/// A client rank that is waiting to be StatusText.
struct Requester {
  ContextId context = 0;
  std::int32_t front = 0;
  std::int32_t rank = 0;
};
struct StopRequest {
  std::string reason;
};

// To the desk.

struct ContextAdmitted {
  ContextId context = 0;
  std::string name;
  std::int32_t lead = 0;
  std::int64_t ranks = 0;
};
struct ContextDeparted {
  ContextId context = 0;
};
struct CommandExecuted {
  Caller caller = 0;
};
/// A service that was asked to stop has no context left.
struct ServiceClosed {};
struct TraceTrack {
  std::string process;
  std::int32_t rank = 0;
  std::vector<TraceEvent> spans;
};
using ToCoordinator = std::variant<ContextAdmitted, ContextDeparted, CommandExecuted, ServiceClosed,
                                   TraceTrack, StopRequest, Requester, RankStatus, CoordinatorRequest>;

// To a lead.

/// All this front's clients have made the same call, and its bytes can be read without their help.
struct StepReady {
  ContextId context = 0;
  std::int32_t front = 0;
  RankRequest merged;  ///< One rank's call, with the shares of all merged.
  Duration busy{};     ///< What the front has spent on this context's payload so far.
};
struct ContextFailed {
  ContextId context = 0;
  Failure failure;
};
/// A blocked rank wants to know why. It goes to the lead, on to the front that lags, and back.
struct StallReport {
  static constexpr std::string_view busy_backs =
      "the backs have not finished a write or a read; the file system is stalled, or slower than the timeout "
      "allows";

  Requester requester;
  Stalled stalled;
  std::string next_call{};  ///< What the ranks that are ahead have called.
  std::string cause{};      ///< Set by the front that lags.
};
/// This front has no more to offer for a halted context.
struct FrontDrained {
  ContextId context = 0;
  std::int32_t front = 0;
};
/// Some of this front's clients have room for their pieces of a slab.
struct SlabRequest {
  Participants participants;
  std::int32_t front = 0;
  std::int64_t number = 0;
  ReadSlab read_slab;
  std::int64_t far_bytes = 0;  ///< What one back on another host might have to send.
};
/// What a Read has found.
struct ReadResult {
  FileVersion file_version;
  std::variant<Failure, Header, ReadRegion> result;
};
struct JobDone {
  JobNumber job = 0;
  std::optional<Failure> failure{};
  Duration busy{};
  std::optional<ReadResult>
      read_result{};            ///< Read, from the first back, unless the file could not be opened.
  std::int64_t read_bytes = 0;  ///< ReadSlab: what the cache did not have.
  bool has_more = false;        ///< FinalizeFile: it needs another job.
};
/// A remark, and how often it has been made.
struct LogRecord {
  ContextId context = 0;
  LogMessage message;
  std::int32_t first_rank = 0;
  std::int64_t count = 1;
};
struct ContextCommand {
  ContextId context = 0;
  OperatorAction operator_action = OperatorAction::pause;
  Caller caller = 0;
};
/// A Join, or word of events heard, on its way to the desk.
struct ForwardedControl {
  ContextId context = 0;
  std::variant<ControlRequest, EventsReceived> content;
};
/// A member's StallReport, at the group's lead.
struct MemberStall {
  std::int32_t home_lead = 0;
  StallReport stall;
};
using ToLead =
    std::variant<StepReady, ContextFailed, StallReport, FrontDrained, SlabRequest, JobDone, LogRecord,
                 Requester, ContextCommand, StopRequest, ForwardedControl, Broadcast, MemberList,
                 GroupPlacement, GroupJob, GroupJobDone, AwaitingDefinitions, MemberStall>;

// To a front.

/// Accept this context. Every front takes part, even one that gets no clients.
struct AcceptContext {
  ContextId context = 0;
  std::string name;
  FlowLimits flow_limits;
  std::int32_t clients = 0;
  std::int64_t inbox_bytes = 0;
  std::optional<CommSetup> comm_setup{};
};
/// That step is now this job, which needs its Pieces.
struct Dispatch {
  ContextId context = 0;
  std::int64_t step = 0;
  JobNumber job = 0;
  CrewId crew = all_crews;
  bool wants_tables = false;  ///< It is a Begin, and the crew, of another service, lacks its layouts.
};
struct StepOutcome {
  ContextId context = 0;
  std::int64_t step = 0;
  RequestDone answer;
};
/// The StallReport, at the front that lags.
struct StallQuery {
  ContextId context = 0;
  StallReport stall;
};
/// For one client rank.
struct RelayToClient {
  ContextId context = 0;
  std::int32_t rank = 0;
  Reply reply;
};
/// The context has failed: take no new requests, and offer those that are complete.
struct HaltContext {
  ContextId context = 0;
  Failure failure;
};
struct ContextFinished {
  ContextId context = 0;
};
/// Without a finding, the read is being held for its file.
struct ReadFound {
  ContextId context = 0;
  std::int32_t participants = all_ranks;
  ReadId read = 0;
  std::optional<ReadResult> read_result;
  CrewId crew = 0;
  std::int32_t spread = 1;  ///< Of its layout.
};
/// That SlabRequest is now this job.
struct DispatchRead {
  ContextId context = 0;
  std::int64_t slab_request = 0;
  JobNumber job = 0;
};
/// From a back on another host: the front's merged piece of each of `parts`, one after another.
struct ReadPieces {
  ContextId context = 0;
  JobNumber job = 0;
  std::vector<Range> parts{};
  Bytes merged{};
};
struct SlabServed {
  ContextId context = 0;
  JobNumber job = 0;
  std::optional<Failure> failure;
};
using ToFront = std::variant<AcceptContext, Dispatch, StepOutcome, StallQuery, RelayToClient, HaltContext,
                             ContextFinished, ReadFound, DispatchRead, ReadPieces, SlabServed, Broadcast>;

// To a back.

using Task = std::variant<Call, ReadSlab, FinalizeFile>;
struct Job {
  JobNumber number = 0;
  Participants participants;
  Task task;
  std::optional<Failure> failure;  ///< What is known to have gone wrong already, or why the context ends.
  std::int32_t fronts = 0;         ///< How many send Pieces.
  std::int64_t round_bytes = 0;
  std::int64_t cache_bytes = 0;                  ///< What the cache may hold from now on.
  std::optional<MemberAssignment> assignment{};  ///< For a group's file.
  std::int64_t open_files_bytes = 0;             ///< What the open outputs may take from now on.
};
/// Where a client's payload lies: its own staging buffer, or its front's inbox.
struct Location {
  MemoryHandle memory;
  std::int64_t offset = 0;
};
struct ClientPart {
  std::int32_t rank = 0;
  std::optional<Location> location{};   ///< OpenContext
  HeldCells held_cells{};               ///< OpenContext, DefineLayout
  std::vector<std::int64_t> offsets{};  ///< Round, ReadSlab: of each slab's piece.
};
struct LayoutParts {
  Id layout = 0;
  std::int64_t cells = 0;
  std::vector<ClientPart> clients{};
};
/// One front's part of a job. A back on its host is told where each client's pieces lie. One on another host
/// gets the bytes of its own stripe, merged into file order.
struct Pieces {
  JobNumber job = 0;
  std::int32_t front = 0;
  std::vector<ClientPart> clients{};
  Bytes merged{};
  std::vector<LayoutParts>
      layouts{};  ///< If the Dispatch wants tables. `shares` are then as for OpenContext.
};
using ToBack = std::variant<Job, Pieces>;

// To every rank, from the desk.

/// Asks for its RankStatus.
struct StatusPoll {};
struct Exit {};
using Message = std::variant<ToCoordinator, ToLead, ToFront, ToBack, StatusPoll, Exit>;

/// The task's call, if it is of this kind.
template <class Kind>
const Kind* call_of(const Task& task) {
  return std::get_if<Kind>(std::get_if<Call>(&task));
}
/// A word or two, for the trace and the status.
std::string_view activity_of(const Task& task);
Bytes encode_message(const Message& message);
Message decode_message(std::span<const std::byte> bytes);

}  // namespace sluice::internal::daemon
