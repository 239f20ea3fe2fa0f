#pragma once

#include "protocol/messages.hpp"

/// What daemon ranks say to each other about groups. The desk knows who is in which. A member's own lead, its
/// *home*, aligns its calls, and commissions the work on the group's files from the group's lead.
namespace sluice::daemon {
using namespace protocol;

using GroupId = std::int64_t;  ///< Never reused in a daemon's life.
using FileId = std::int64_t;   ///< Of a group's file. It is unique in a service.

/// A front that awaits an outcome, and its own number for the step or the Want.
struct Sender {
  int front = 0;
  std::int64_t number = 0;
};

// From a context's home to the desk.

/// All its ranks can now be told things.
struct Greeted {};
struct Failed {
  std::string reason;
};
/// Asks for its Placement in this group.
struct Locate {
  std::string group;
};
/// A rank has been blocked for `waited` on this errand.
struct Overdue {
  std::int64_t errand = 0;
  Duration waited{};
  bool expired = false;
};
struct Petition {
  ContextId context = 0;
  std::int32_t home = 0;
  std::variant<Greeted, Failed, Errand, Locate, Overdue, Heard> matter;
};

// From the desk.

/// For all ranks of a context, by way of its home and its fronts.
struct Announcement {
  ContextId context = 0;
  Reply reply;
};

enum class Standing : std::uint8_t { invited, member, declined, left, lost, absent };
constexpr bool is_valid(Standing standing) { return standing <= Standing::absent; }

struct Enrolment {
  std::string name;
  Standing standing = Standing::invited;
  ContextId context = 0;  ///< For as long as it may have work under way, which a lost one does for a while.

  [[nodiscard]] bool is_awaited() const { return standing <= Standing::member; }
};
/// To a group's lead, whenever it changes.
struct Roll {
  GroupId group = 0;
  std::string name;
  std::vector<Enrolment> members;
  bool is_over = false;  ///< No further file will be begun.
};

struct Position {
  GroupId group = 0;
  std::int32_t lead = 0;
  std::int32_t member = 0;
  bool is_back = false;  ///< The daemon has served this member of a YAML group before.
};
/// It goes by way of the group's lead, which thus has the Roll before any work.
struct Placement {
  ContextId context = 0;
  std::int32_t home = 0;
  std::variant<Failure, Position> result;
};

// Between a member's home and the group's lead.

/// One agreed call. A Goodbye says that the member has no further work.
struct Commission {
  struct Sizes {
    std::int64_t round_bytes = 0;
    std::int64_t written_bytes = 0;
    std::int64_t table_bytes = 0;  ///< Of the layouts in a Begin's schema.
  };

  ContextId context = 0;
  std::int32_t home = 0;
  std::int64_t place = 0;  ///< In the context's agenda.
  Position position;
  Call call;
  std::vector<Sender> senders{};
  std::optional<Failure> failure{};  ///< What is known to have gone wrong. Of a Close: why the context ends.
  Sizes sizes{};
};
struct Fulfilled {
  ContextId context = 0;
  std::int64_t place = 0;
  std::optional<Failure> failure{};
  Duration busy{};
};
/// The context's next work at this lead waits for other members to define this file or, without one, no more.
struct Gated {
  ContextId context = 0;
  std::int32_t lead = 0;
  std::string path{};
};

// To a back.

/// Which member's part of which file a job is about.
struct Assignment {
  FileId file = 0;
  std::int32_t member = 0;
  std::optional<Schema> header{};  ///< With the file's first job: what its members have agreed on.
  bool is_back = false;            ///< As in Position.
};
/// Fills what the members have left unwritten, and gives the file its name. It may take several jobs.
struct Seal {};

}  // namespace sluice::daemon
