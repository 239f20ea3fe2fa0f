#pragma once

#include "daemon/core/files/storage.hpp"
#include "daemon/core/messages/group_messages.hpp"
#include "daemon/core/messages/status.hpp"

/// The messages that daemon ranks exchange. A call takes this path:
///   front -StepReady-> lead -Dispatch-> front -Pieces-> back -JobDone-> lead -StepOutcome-> front.
/// The lead sends the Job to each back when it sends the Dispatch. A slab of a read takes this path:
///   front -SlabRequest-> lead -DispatchRead-> front -Pieces-> back -JobDone-> lead -SlabServed-> front.
namespace sluice::internal::daemon {
using JobNumber = std::int64_t;  ///< It is unique within a service.
using Caller = std::int64_t;     ///< Identifies a peer that has sent a request to a ControlServer.

inline constexpr std::int32_t all_ranks = -1;

/// The ranks that make a call together: either all ranks of a context, or one rank alone. Each set of
/// participants has its own ids for layouts, collections and reads.
struct Participants {
  ContextId context = 0;
  std::int32_t rank = all_ranks;
  auto operator<=>(const Participants&) const = default;
};

/// A request, and the client rank that made it.
struct RankRequest {
  std::int32_t rank = 0;
  Request request;
  std::int64_t step = 0;  ///< At the lead, this is the number that the front gave to the step.

  /// Returns the value of Participants::rank for this request.
  [[nodiscard]] std::int32_t participants() const { return request.scope == Scope::rank ? rank : all_ranks; }
};

/// One slab of a read. It holds all that a back needs, so only the fronts have to keep track of reads.
struct ReadSlab {
  Read read;
  FileVersion file_version;
  ReadRegion read_region;
  CrewId crew = 0;  ///< The crew that found the file.
  Range slab{};
};

/// A client rank that waits for a reply, with the front that serves it.
struct Requester {
  ContextId context = 0;
  std::int32_t front = 0;
  std::int32_t rank = 0;
};
/// Asks the daemon to finish what has been committed, and then to exit.
struct StopRequest {
  std::string reason;
};

// Messages to the coordinator.

/// A lead has admitted this context.
struct ContextAdmitted {
  ContextId context = 0;
  std::string name;
  std::int32_t lead = 0;
  std::int64_t ranks = 0;
};
/// The context has ended, and its files are closed.
struct ContextDeparted {
  ContextId context = 0;
};
/// An operator's command has taken effect, so its caller can be answered.
struct CommandExecuted {
  Caller caller = 0;
};
/// A service that was asked to stop has no context left.
struct ServiceClosed {};
/// Trace events of one client rank or daemon rank.
struct TraceTrack {
  std::string process;
  std::int32_t rank = 0;
  std::vector<TraceEvent> spans;
};
/// The answer to an IdleQuery. It describes whoever still uses the rank.
struct IdleReply {
  std::int64_t question = 0;
  std::vector<std::string> users{};
};
/// The rank has the new topology.
struct Reassigned {
  RankStatus status;
};
/// A frame could not be written.
struct FrameFailed {
  bool lacks_space = false;
};
/// A client that used MPI has died on its front's host. If it was writing to a queue in MPI's shared memory,
/// that queue is blocked for ever.
struct LocalMpiClientLost {};
using ToCoordinator = std::variant<ContextAdmitted, ContextDeparted, CommandExecuted, ServiceClosed,
                                   TraceTrack, StopRequest, Requester, RankStatus, CoordinatorRequest,
                                   IdleReply, Reassigned, FrameFailed, LocalMpiClientLost>;

// Messages to a lead.

/// All of this front's clients have made the same call, and its payload can be read without their help.
struct StepReady {
  ContextId context = 0;
  std::int32_t front = 0;
  RankRequest merged;  ///< One request that stands for those of all the front's clients.
  Duration busy{};     ///< The time that the front has spent on this context's payload so far.
};
/// Asks the lead to fail the whole context.
struct ContextFailed {
  ContextId context = 0;
  Failure failure;
};
/// Reports a blocked rank. The report goes to the lead, which may forward it to the front that lags. That
/// front fills in the cause and sends it back.
struct StallReport {
  static constexpr std::string_view busy_backs =
      "the backs have not finished a write or a read; the file system is stalled, or slower than the timeout "
      "allows";

  Requester requester;
  Stalled stalled;
  std::string next_call{};  ///< The call that the ranks which are ahead have made.
  std::string cause{};      ///< It is empty until the cause has been found.
};
/// This front will send no more steps of a halted context.
struct FrontDrained {
  ContextId context = 0;
  std::int32_t front = 0;
};
/// Asks for a slab, because some of this front's clients have buffer space for their pieces of it.
struct SlabRequest {
  Participants participants;
  std::int32_t front = 0;
  std::int64_t number = 0;
  ReadSlab read_slab;
  std::int64_t far_bytes = 0;  ///< What one back on another host might have to send to this front.
};
/// What a Read has found in its file.
struct ReadLookup {
  FileVersion file_version;
  std::variant<Failure, Header, ReadRegion> result;
};
/// A back has finished a job.
struct JobDone {
  JobNumber job = 0;
  std::optional<Failure> failure{};
  Duration busy{};
  /// For a Read. The crew's first back sets it, unless the file could not be opened.
  std::optional<ReadLookup> read_result{};
  std::int64_t read_bytes = 0;  ///< For a ReadSlab: the bytes that were not in the cache.
  bool has_more = false;        ///< For a FinalizeFile: another job is needed.
};
/// A log message from a model, with the number of times that it was sent.
struct LogRecord {
  ContextId context = 0;
  LogMessage message;
  std::int32_t first_rank = 0;
  std::int64_t count = 1;
};
/// An operator's command to pause, resume or end a context.
struct ContextCommand {
  ContextId context = 0;
  OperatorAction action = OperatorAction::pause;
  Caller caller = 0;
};
/// A Join or an EventsReceived from one rank. The lead forwards it to the coordinator without aligning it.
struct ForwardedControl {
  ContextId context = 0;
  std::variant<ControlRequest, EventsReceived> content;
};
/// A member's StallReport that has been forwarded to the group's lead.
struct MemberStall {
  std::int32_t home_lead = 0;
  StallReport stall;
};
using ToLead =
    std::variant<StepReady, ContextFailed, StallReport, FrontDrained, SlabRequest, JobDone, LogRecord,
                 Requester, ContextCommand, StopRequest, ForwardedControl, Broadcast, MemberList,
                 GroupPlacement, GroupJob, GroupJobDone, AwaitingDefinitions, MemberStall>;

// Messages to a front.

/// Tells a front to accept a context's connection. Every front takes part, even one that gets no clients.
struct AcceptContext {
  ContextId context = 0;
  std::string name;
  FlowLimits flow_limits;
  std::int32_t clients = 0;
  std::int64_t inbox_bytes = 0;
  std::optional<CommSetup> comm_setup{};
};
/// The step has become the job `job`, so the front must send its Pieces to the backs.
struct Dispatch {
  ContextId context = 0;
  std::int64_t step = 0;
  JobNumber job = 0;
  CrewId crew = all_crews;
  /// The call is a Begin, and the crew lacks its layouts because it is in another service.
  bool wants_tables = false;
  /// The step is a round of this front alone, and the backs have other rounds to write first.
  bool may_assemble = false;
};
/// The result of a step, which the front passes on to its clients.
struct StepOutcome {
  ContextId context = 0;
  std::int64_t step = 0;
  RequestDone answer;
};
/// Asks the front that lags for the cause of a stall.
struct StallQuery {
  ContextId context = 0;
  StallReport stall;
};
/// A reply that the front passes on to one client rank.
struct RelayToClient {
  ContextId context = 0;
  std::int32_t rank = 0;
  Reply reply;
};
/// The context has failed. The front takes no new requests, but still sends the steps that are complete.
struct HaltContext {
  ContextId context = 0;
  Failure failure;
};
/// The context's last job is done, and its files are closed.
struct ContextFinished {
  ContextId context = 0;
};
/// The result of looking for a read's file. Without a result, the read is waiting for the file to appear.
struct ReadFound {
  ContextId context = 0;
  std::int32_t participants = all_ranks;
  ReadId read = 0;
  std::optional<ReadLookup> read_result;
  CrewId crew = 0;
  std::int32_t spread = 1;  ///< The spread of the read's layout. See FlowLimits.
};
/// The SlabRequest with this number has become the job `job`.
struct DispatchRead {
  ContextId context = 0;
  std::int64_t slab_request = 0;
  JobNumber job = 0;
};
/// Values from a back on another host. `merged` has the front's merged piece of each of `parts`, one after
/// another.
struct ReadPieces {
  ContextId context = 0;
  JobNumber job = 0;
  std::vector<Range> parts{};
  Bytes merged{};
};
/// All backs have finished the job of reading a slab.
struct SlabServed {
  ContextId context = 0;
  JobNumber job = 0;
  std::optional<Failure> failure;
};
using ToFront = std::variant<AcceptContext, Dispatch, StepOutcome, StallQuery, RelayToClient, HaltContext,
                             ContextFinished, ReadFound, DispatchRead, ReadPieces, SlabServed, Broadcast>;

// Messages to a back.

using Task = std::variant<Call, ReadSlab, FinalizeFile>;
/// One unit of work. Every back of the crew gets it, and does it in the same order.
struct Job {
  JobNumber number = 0;
  Participants participants;
  Task task;
  /// A failure that is known already, or the reason why the context ends.
  std::optional<Failure> failure;
  std::int32_t fronts = 0;  ///< The number of fronts that send Pieces for this job.
  std::int64_t round_bytes = 0;
  std::int64_t cache_bytes = 0;                  ///< The limit on the read cache from now on.
  std::optional<MemberAssignment> assignment{};  ///< Only a job on a group's file has one.
  std::int64_t open_files_bytes = 0;  ///< The limit on the memory of open output files from now on.
};
/// Says where a client's payload is: in its own staging buffer, or in its front's inbox.
struct Location {
  MemoryHandle memory;
  std::int64_t offset = 0;
};
/// What a back needs to know about one client for one job.
struct ClientPart {
  std::int32_t rank = 0;
  std::optional<Location> location{};   ///< It is set for OpenContext.
  HeldCells held_cells{};               ///< It is set for OpenContext and DefineLayout.
  std::vector<std::int64_t> offsets{};  ///< For Round and ReadSlab: the offset of each slab's piece.
};
/// The cells that a front's clients hold in one layout.
struct LayoutParts {
  Id layout = 0;
  std::int64_t cells = 0;
  std::vector<ClientPart> clients{};
};
/// One front's part of a job. A back on the front's host is told where each client's pieces are. A back on
/// another host gets the bytes of its own stripe, merged into file order.
struct Pieces {
  JobNumber job = 0;
  std::int32_t front = 0;
  std::vector<ClientPart> clients{};
  Bytes merged{};
  /// It is set if the Dispatch wants tables. `clients` is then filled in as for OpenContext.
  std::vector<LayoutParts> layouts{};
  /// The memory in which the front may assemble rounds. It comes with the clients' locations.
  std::optional<Location> assembly_buffer{};
  /// It is set if the front has assembled the whole round there, with the slabs end to end.
  std::optional<Location> assembled_round{};
};
using ToBack = std::variant<Job, Pieces>;

// Messages from the coordinator to every rank.

/// Asks a rank for its RankStatus.
struct StatusPoll {};
/// All services have closed, so the rank may exit.
struct Exit {};
/// Asks a rank whether it could leave its service.
struct IdleQuery {
  std::int64_t question = 0;
  ContextId first_context = 0;  ///< From now on, a lead admits no context with a lower number.
};
/// The services have changed.
struct Reassign {
  Topology topology;
  bool has_new_role = false;
  ContextId first_context = 0;
};
/// The settings that a reload may change on every rank.
struct RankSettings {
  std::string log_level;
  Duration file_time_limit{};
  Duration poll_control{};
  Duration poll_idle{};
};
/// Any rank sends this to all, when it finds that another daemon rank has died.
struct RankLost {
  std::int32_t rank = 0;
};
using Message = std::variant<ToCoordinator, ToLead, ToFront, ToBack, StatusPoll, Exit, IdleQuery, Reassign,
                             RankSettings, RankLost>;

/// Returns the task's call if it is of this kind, and otherwise null.
template <class Kind>
const Kind* call_of(const Task& task) {
  return std::get_if<Kind>(std::get_if<Call>(&task));
}
/// Returns the task's name in the trace and in the status.
std::string_view activity_of(const Task& task);
Bytes encode_message(const Message& message);
Message decode_message(std::span<const std::byte> bytes);

}  // namespace sluice::internal::daemon
