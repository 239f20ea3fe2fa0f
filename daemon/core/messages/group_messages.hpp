#pragma once

#include "protocol/wire/messages.hpp"

/// The messages that daemon ranks exchange about groups. The coordinator knows which context is in which
/// group. A member's *home lead* is the lead of the member's own service. It aligns the member's calls, and
/// sends the work on the group's files to the group's lead.
namespace sluice::internal::daemon {
using GroupId = std::int64_t;  ///< An id is never reused while the daemon runs.
using FileId = std::int64_t;   ///< Identifies a group's file. It is unique within a service.

/// A front that waits for an outcome, with the number that it gave to the step or the SlabRequest.
struct Sender {
  int front = 0;
  std::int64_t number = 0;
};

// Messages from a context's home lead to the coordinator.

/// The context is open, so all its ranks can now receive replies and events.
struct ContextOpened {};
/// The context has failed. It loses its keys, and its groups count it as lost.
struct ContextLost {
  std::string reason;
};
/// Asks where the context's work on this group's files must go. The reply is a GroupPlacement.
struct LocateGroup {
  std::string group;
};
/// A rank has been blocked for `waited` on the ControlRequest with this number.
struct RequestOverdue {
  std::int64_t request_number = 0;
  Duration waited{};
  bool expired = false;
};
/// Carries one of these messages, and says which context it is from.
struct CoordinatorRequest {
  ContextId context = 0;
  std::int32_t home_lead = 0;
  std::variant<ContextOpened, ContextLost, ControlRequest, LocateGroup, RequestOverdue, EventsReceived>
      content;
};

// Messages from the coordinator.

/// A reply for all ranks of a context. It travels through the context's home lead and its fronts.
struct Broadcast {
  ContextId context = 0;
  Reply reply;
};

/// The order matters: the code compares states with `member` and with `lost`.
enum class MemberState : std::uint8_t { invited, member, declined, left, lost, absent };
constexpr bool is_valid(MemberState state) { return state <= MemberState::absent; }

/// One member of a group.
struct MemberEntry {
  std::string name;
  MemberState state = MemberState::invited;
  /// It is 0 unless the member may have work under way. A lost member may have some for a while.
  ContextId context = 0;

  /// Whether the others wait for this member, because it has joined or may still join.
  [[nodiscard]] bool is_awaited() const { return state <= MemberState::member; }
};
/// The coordinator sends this to a group's lead whenever it changes.
struct MemberList {
  GroupId group = 0;
  std::string name;
  std::vector<MemberEntry> members;
  bool is_over = false;  ///< No further file will be begun.
};

/// Identifies one member of a group, and the rank that leads the group.
struct MemberPosition {
  GroupId group = 0;
  std::int32_t lead = 0;
  std::int32_t member = 0;
  /// The group is defined in the YAML, and this daemon has served the member before.
  bool has_rejoined = false;
};
/// The reply to a LocateGroup. It travels through the group's lead, which guarantees that this lead has the
/// MemberList before it gets any work.
struct GroupPlacement {
  ContextId context = 0;
  std::int32_t home_lead = 0;
  std::variant<Failure, MemberPosition> result;
};

// Messages between a member's home lead and the group's lead.

/// One call that the member's ranks have agreed on. A CloseContext means that the member has no further work
/// for this group.
struct GroupJob {
  struct Sizes {
    std::int64_t round_bytes = 0;
    std::int64_t written_bytes = 0;
    std::int64_t table_bytes = 0;  ///< The size of the tables of the layouts in a Begin's schema.
  };

  ContextId context = 0;
  std::int32_t home_lead = 0;
  std::int64_t sequence = 0;  ///< The call's sequence number in the context's JobQueue.
  MemberPosition position;
  Call call;
  std::vector<Sender> senders{};
  /// A failure that is known already. For a Close, it is the reason why the context ends.
  std::optional<Failure> failure{};
  Sizes sizes{};
};
/// The outcome of the GroupJob with this sequence number.
struct GroupJobDone {
  ContextId context = 0;
  std::int64_t sequence = 0;
  std::optional<Failure> failure{};
  Duration busy{};
};
/// The context's next job at this lead waits for other members to define the file `path`. An empty path means
/// that the wait is over.
struct AwaitingDefinitions {
  ContextId context = 0;
  std::int32_t lead = 0;
  std::string path{};
};

// Parts of the jobs that go to a back.

/// Says which file a job is about, and which member's part of it.
struct MemberAssignment {
  FileId file = 0;
  std::int32_t member = 0;
  /// The header that the members have agreed on. Only the file's first job has it.
  std::optional<Schema> header{};
  bool has_rejoined = false;  ///< See MemberPosition.
  /// The job is a Begin of a context in another service, so the backs lack its layouts.
  bool needs_layouts = false;
};
/// Fills what the members have left unwritten, and gives the file its final name. This may take several jobs.
struct FinalizeFile {};

}  // namespace sluice::internal::daemon
