#pragma once

#include <variant>

#include "protocol/base/error.hpp"
#include "protocol/model/file_options.hpp"

/// A context's requests about groups, keys and events, and the replies and events that it receives.
namespace sluice::internal {

/// Invites contexts to form a group.
struct Invite {
  std::vector<std::string> members;
  bool operator==(const Invite&) const = default;
};
/// Accepts or declines an invitation.
struct Join {
  bool accepts = true;
  bool operator==(const Join&) const = default;
};
/// Waits until every member of a group has made its fence.
struct Fence {
  bool operator==(const Fence&) const = default;
};
/// Leaves a group, or ends it for all members.
struct Leave {
  bool dissolves = false;
  bool operator==(const Leave&) const = default;
};
/// Sets a key in the daemon's directory.
struct Publish {
  bool operator==(const Publish&) const = default;
};
/// Removes a key from the directory.
struct Withdraw {
  bool operator==(const Withdraw&) const = default;
};
/// Asks for the value of a key.
struct Lookup {
  Duration wait_for{};
  bool operator==(const Lookup&) const = default;
};
/// Sends an event to other contexts.
struct RaiseEvent {
  /// Names of contexts and groups. If it is empty, every other context gets the event.
  std::vector<std::string> audience;
  bool operator==(const RaiseEvent&) const = default;
};
/// A context's report on one stream in which it takes part.
struct StreamReport {
  std::string stream;
  bool is_written = false;
  std::vector<std::string> absent_fields{};  ///< The fields that the stream needs and this context lacks.
  bool operator==(const StreamReport&) const = default;
};
/// Is sent at the first step. It fails if one of these streams needs a field that no context can still
/// define. Without any streams, it asks whether that has happened since.
struct ReportStreams {
  std::vector<StreamReport> streams{};
  bool operator==(const ReportStreams&) const = default;
};
using ControlOperation =
    std::variant<Invite, Join, Fence, Leave, Publish, Withdraw, Lookup, RaiseEvent, ReportStreams>;

/// A call that the coordinator answers with a ControlReply, outside the order of calls. Only rank 0 sends a
/// Join, which has no number.
struct ControlRequest {
  std::int64_t number = 0;
  ControlOperation operation;
  std::string name;  ///< The name of the group, the key or the event.
  Bytes value{};     ///< Only rank 0's value is used.
  Duration timeout{};

  bool operator==(const ControlRequest& other) const {
    return number == other.number && operation == other.operation && name == other.name;
  }
};

/// The coordinator's reply to a ControlRequest.
struct ControlReply {
  std::int64_t control_request = 0;  ///< The request's number, or 0 for a Join.
  std::string name;
  std::optional<Failure> failure{};
  Bytes value{};                       ///< The result of a Lookup.
  std::vector<std::string> members{};  ///< The result of an Invite or a Join.
};

/// The values are public: they are the SLUICE_EVENT_... codes.
enum class EventKind : std::uint8_t {
  invited = 1,
  formed = 2,
  member_left = 3,
  member_lost = 4,
  dissolved = 5,
  write_failed = 6,
  stopping = 7,
  raised = 8,
};
constexpr bool is_valid(EventKind kind) { return kind >= EventKind::invited && kind <= EventKind::raised; }

/// Something that has happened, as a context's event handlers receive it.
struct Event {
  EventKind kind = EventKind::raised;
  std::string name{};    ///< The name of the group, or of a raised event.
  std::string source{};  ///< The context that it is about, or that raised it.
  std::string message{};
  Bytes value{};
};

/// Rank 0 reports that it has consumed this many raised events, so the daemon may accept as many more.
struct EventsReceived {
  std::int64_t events = 0;
};

/// Describes a request for a message, as in "fence the group 'ensemble'".
std::string describe(const ControlRequest& request);
/// Throws if a name or a size is not allowed.
void check_control_request(const ControlRequest& request);
/// Throws if the list is empty or too long, or has an invalid or repeated name.
void check_members(const std::vector<std::string>& members);

}  // namespace sluice::internal
