#pragma once

#include "protocol/wire/messages.hpp"

/// What daemon ranks say to each other about groups. The desk knows who is in which. A member's own lead, its
/// *home*, aligns its calls, and commissions the work on the group's files from the group's lead.
namespace sluice::internal::daemon {
using GroupId = std::int64_t;  ///< Never reused in a daemon's life.
using FileId = std::int64_t;   ///< Of a group's file. It is unique in a service.

/// A front that awaits an outcome, and its own number for the step or the SlabRequest.
struct Sender {
  int front = 0;
  std::int64_t number = 0;
};

// From a context's home to the desk.

/// All its ranks can now be told things.
struct ContextOpened {};
struct ContextLost {
  std::string reason;
};
/// Asks for its GroupPlacement in this group.
struct LocateGroup {
  std::string group;
};
/// A rank has been blocked for `waited` on this errand.
struct RequestOverdue {
  std::int64_t request_number = 0;
  Duration waited{};
  bool expired = false;
};
struct CoordinatorRequest {
  ContextId context = 0;
  std::int32_t home_lead = 0;
  std::variant<ContextOpened, ContextLost, ControlRequest, LocateGroup, RequestOverdue, EventsReceived>
      content;
};

// From the desk.

/// For all ranks of a context, by way of its home and its fronts.
struct Broadcast {
  ContextId context = 0;
  Reply reply;
};

enum class MemberState : std::uint8_t { invited, member, declined, left, lost, absent };
constexpr bool is_valid(MemberState state) { return state <= MemberState::absent; }

struct MemberEntry {
  std::string name;
  MemberState state = MemberState::invited;
  ContextId context = 0;  ///< For as long as it may have work under way, which a lost one does for a while.

  [[nodiscard]] bool is_awaited() const { return state <= MemberState::member; }
};
/// To a group's lead, whenever it changes.
struct MemberList {
  GroupId group = 0;
  std::string name;
  std::vector<MemberEntry> members;
  bool is_over = false;  ///< No further file will be begun.
};

struct MemberPosition {
  GroupId group = 0;
  std::int32_t lead = 0;
  std::int32_t member = 0;
  bool has_rejoined = false;  ///< The daemon has served this member of a YAML group before.
};
/// It goes by way of the group's lead, which thus has the MemberList before any work.
struct GroupPlacement {
  ContextId context = 0;
  std::int32_t home_lead = 0;
  std::variant<Failure, MemberPosition> result;
};

// Between a member's home and the group's lead.

/// One agreed call. A CloseContext says that the member has no further work.
struct GroupJob {
  struct Sizes {
    std::int64_t round_bytes = 0;
    std::int64_t written_bytes = 0;
    std::int64_t table_bytes = 0;  ///< Of the layouts in a Begin's schema.
  };

  ContextId context = 0;
  std::int32_t home_lead = 0;
  std::int64_t sequence = 0;  ///< In the context's agenda.
  MemberPosition position;
  Call call;
  std::vector<Sender> senders{};
  std::optional<Failure> failure{};  ///< What is known to have gone wrong. Of a Close: why the context ends.
  Sizes sizes{};
};
struct GroupJobDone {
  ContextId context = 0;
  std::int64_t sequence = 0;
  std::optional<Failure> failure{};
  Duration busy{};
};
/// The context's next work at this lead waits for other members to define this file or, without one, no more.
struct AwaitingDefinitions {
  ContextId context = 0;
  std::int32_t lead = 0;
  std::string path{};
};

// To a back.

/// Which member's part of which file a job is about.
struct MemberAssignment {
  FileId file = 0;
  std::int32_t member = 0;
  std::optional<Schema> header{};  ///< With the file's first job: what its members have agreed on.
  bool has_rejoined = false;       ///< As in MemberPosition.
  bool needs_layouts =
      false;  ///< The job is a Begin of a context in another service, whose layouts the backs lack.
};
/// Fills what the members have left unwritten, and gives the file its name. It may take several jobs.
struct FinalizeFile {};

}  // namespace sluice::internal::daemon
