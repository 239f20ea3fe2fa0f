#pragma once

#include "daemon/back/storage.hpp"
#include "daemon/facts.hpp"
#include "daemon/group_messages.hpp"

/// What daemon ranks say to each other. A request goes
///   front -Ready-> lead -Dispatch-> front -Pieces-> back -Done-> lead -Outcome-> front,
/// and the lead sends each back the Job as it sends the Dispatch. A slab of a read goes
///   front -Want-> lead -Summon-> front -Pieces-> back -Done-> lead -Served-> front.
namespace sluice::daemon {
using namespace protocol;

using JobNumber = std::int64_t;  ///< Unique in a service.
using Caller = std::int64_t;     ///< Someone at the desk's door.

inline constexpr std::int32_t all_ranks = -1;

/// Those who make a call together: all the ranks of a context, or one of them. Each party has its own ids.
struct Party {
  ContextId context = 0;
  std::int32_t rank = all_ranks;
  auto operator<=>(const Party&) const = default;
};

/// A request, and the client rank that made it.
struct Offer {
  std::int32_t rank = 0;
  Request request;
  std::int64_t step = 0;  ///< At the lead: the front's number for it.

  [[nodiscard]] std::int32_t party() const { return request.scope == Scope::rank ? rank : all_ranks; }
};

/// A slab of a read. It says all that a back needs, so that nobody but the fronts keeps track of reads.
struct Passage {
  Read read;
  Edition edition;
  Excerpt excerpt;
  CrewId crew = 0;  ///< That found it.
  Range slab{};
};

/// A client rank that is waiting to be Told.
struct Asker {
  ContextId context = 0;
  std::int32_t front = 0;
  std::int32_t rank = 0;
};
struct StopRequest {
  std::string reason;
};

// To the desk.

struct Admitted {
  ContextId context = 0;
  std::string name;
  std::int32_t lead = 0;
  std::int64_t ranks = 0;
};
struct Departed {
  ContextId context = 0;
};
struct CarriedOut {
  Caller caller = 0;
};
/// A service that was asked to stop has no context left.
struct Closed {};
struct Track {
  std::string process;
  std::int32_t rank = 0;
  std::vector<Span> spans;
};
using ToDesk =
    std::variant<Admitted, Departed, CarriedOut, Closed, Track, StopRequest, Asker, RankFacts, Petition>;

// To a lead.

/// All this front's clients have made the same call, and its bytes can be read without their help.
struct Ready {
  ContextId context = 0;
  std::int32_t front = 0;
  Offer offer;      ///< One rank's call, with the shares of all merged.
  Duration busy{};  ///< What the front has spent on this context's payload so far.
};
struct Trouble {
  ContextId context = 0;
  Failure failure;
};
/// A blocked rank wants to know why. It goes to the lead, on to the front that lags, and back.
struct Stall {
  static constexpr std::string_view busy_backs =
      "the backs have not finished a write or a read; the file system is stalled, or slower than the timeout "
      "allows";

  Asker asker;
  Stalled stalled;
  std::string next_call{};  ///< What the ranks that are ahead have called.
  std::string cause{};      ///< Set by the front that lags.
};
/// This front has no more to offer for a halted context.
struct Drained {
  ContextId context = 0;
  std::int32_t front = 0;
};
/// Some of this front's clients have room for their pieces of a slab.
struct Want {
  Party party;
  std::int32_t front = 0;
  std::int64_t number = 0;
  Passage passage;
  std::int64_t far_bytes = 0;  ///< What one back on another host might have to send.
};
/// What a Read has found.
struct Finding {
  Edition edition;
  std::variant<Failure, Header, Excerpt> result;
};
struct Done {
  JobNumber job = 0;
  std::optional<Failure> failure{};
  Duration busy{};
  std::optional<Finding> finding{};  ///< Read, from the first back, unless the file could not be opened.
  std::int64_t read_bytes = 0;       ///< Passage: what the cache did not have.
  bool has_more = false;             ///< Seal: it needs another job.
};
/// A remark, and how often it has been made.
struct Refrain {
  ContextId context = 0;
  Remark remark;
  std::int32_t first_rank = 0;
  std::int64_t count = 1;
};
struct Order {
  ContextId context = 0;
  Verb verb = Verb::pause;
  Caller caller = 0;
};
/// A Join, or word of events heard, on its way to the desk.
struct Aside {
  ContextId context = 0;
  std::variant<Errand, Heard> matter;
};
/// A member's Stall, at the group's lead.
struct Appeal {
  std::int32_t home = 0;
  Stall stall;
};
using ToLead = std::variant<Ready, Trouble, Stall, Drained, Want, Done, Refrain, Asker, Order, StopRequest,
                            Aside, Announcement, Roll, Placement, Commission, Fulfilled, Gated, Appeal>;

// To a front.

/// Accept this context. Every front takes part, even one that gets no clients.
struct Open {
  ContextId context = 0;
  std::string name;
  Terms terms;
  std::int32_t clients = 0;
  std::int64_t inbox_bytes = 0;
  std::optional<Junction> junction{};
};
/// That step is now this job, which needs its Pieces.
struct Dispatch {
  ContextId context = 0;
  std::int64_t step = 0;
  JobNumber job = 0;
  CrewId crew = all_crews;
  bool wants_tables = false;  ///< It is a Begin, and the crew, of another service, lacks its layouts.
};
struct Outcome {
  ContextId context = 0;
  std::int64_t step = 0;
  Answered answer;
};
/// The Stall, at the front that lags.
struct Inquest {
  ContextId context = 0;
  Stall stall;
};
/// For one client rank.
struct Relay {
  ContextId context = 0;
  std::int32_t rank = 0;
  Reply reply;
};
/// The context has failed: take no new requests, and offer those that are complete.
struct Halt {
  ContextId context = 0;
  Failure failure;
};
struct Finished {
  ContextId context = 0;
};
/// Without a finding, the read is being held for its file.
struct Found {
  ContextId context = 0;
  std::int32_t party = all_ranks;
  ReadId read = 0;
  std::optional<Finding> finding;
  CrewId crew = 0;
  std::int32_t spread = 1;  ///< Of its layout.
};
/// That Want is now this job.
struct Summon {
  ContextId context = 0;
  std::int64_t want = 0;
  JobNumber job = 0;
};
/// From a back on another host: the front's merged piece of each of `parts`, one after another.
struct Dealt {
  ContextId context = 0;
  JobNumber job = 0;
  std::vector<Range> parts{};
  Bytes merged{};
};
struct Served {
  ContextId context = 0;
  JobNumber job = 0;
  std::optional<Failure> failure;
};
using ToFront = std::variant<Open, Dispatch, Outcome, Inquest, Relay, Halt, Finished, Found, Summon, Dealt,
                             Served, Announcement>;

// To a back.

using Task = std::variant<Call, Passage, Seal>;
struct Job {
  JobNumber number = 0;
  Party party;
  Task task;
  std::optional<Failure> failure;  ///< What is known to have gone wrong already, or why the context ends.
  std::int32_t fronts = 0;         ///< How many send Pieces.
  std::int64_t round_bytes = 0;
  std::int64_t cache_bytes = 0;            ///< What the cache may hold from now on.
  std::optional<Assignment> assignment{};  ///< For a group's file.
  std::int64_t open_files_bytes = 0;       ///< What the open outputs may take from now on.
};
/// Where a client's payload lies: its own staging buffer, or its front's inbox.
struct Location {
  MemoryHandle memory;
  std::int64_t offset = 0;
};
struct ClientShare {
  std::int32_t rank = 0;
  std::optional<Location> location{};   ///< Hello
  Holding holding{};                    ///< Hello, DefineLayout
  std::vector<std::int64_t> offsets{};  ///< Round, Passage: of each slab's piece.
};
struct LayoutShares {
  Id layout = 0;
  std::int64_t cells = 0;
  std::vector<ClientShare> shares{};
};
/// One front's part of a job. A back on its host is told where each client's pieces lie. One on another host
/// gets the bytes of its own stripe, merged into file order.
struct Pieces {
  JobNumber job = 0;
  std::int32_t front = 0;
  std::vector<ClientShare> shares{};
  Bytes merged{};
  std::vector<LayoutShares> layouts{};  ///< If the Dispatch wants tables. `shares` are then as for Hello.
};
using ToBack = std::variant<Job, Pieces>;

// To every rank, from the desk.

/// Asks for its RankFacts.
struct Survey {};
struct Exit {};
using Message = std::variant<ToDesk, ToLead, ToFront, ToBack, Survey, Exit>;

/// Whether the fronts send Pieces for it.
bool has_pieces(const Call& call);
/// The task's call, if it is of this kind.
template <class Kind>
const Kind* call_of(const Task& task) {
  return std::get_if<Kind>(std::get_if<Call>(&task));
}
/// A word or two, for the trace and the status.
std::string_view activity_of(const Task& task);
Bytes encode_message(const Message& message);
Message decode_message(std::span<const std::byte> bytes);

}  // namespace sluice::daemon
