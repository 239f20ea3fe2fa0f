#pragma once

#include <variant>

#include "protocol/base/error.hpp"
#include "protocol/model/file_options.hpp"

/// What a context asks of the daemon about other contexts, and what it is told of them.
namespace sluice::internal {

struct Invite {
  std::vector<std::string> members;
  bool operator==(const Invite&) const = default;
};
struct Join {
  bool accepts = true;
  bool operator==(const Join&) const = default;
};
struct Fence {
  bool operator==(const Fence&) const = default;
};
struct Leave {
  bool dissolves = false;
  bool operator==(const Leave&) const = default;
};
struct Publish {
  bool operator==(const Publish&) const = default;
};
struct Withdraw {
  bool operator==(const Withdraw&) const = default;
};
struct Lookup {
  Duration wait_for{};
  bool operator==(const Lookup&) const = default;
};
struct RaiseEvent {
  std::vector<std::string> audience;  ///< Contexts and groups. Without any, every other context.
  bool operator==(const RaiseEvent&) const = default;
};
/// What a context makes of one stream in which it has a part.
struct StreamReport {
  std::string stream;
  bool is_written = false;
  std::vector<std::string> absent_fields{};  ///< Those that the stream needs, and this context lacks.
  bool operator==(const StreamReport&) const = default;
};
/// At the first step. It fails if no context can still define a field that one of these streams needs.
/// Without any streams, it asks whether that has come about since.
struct ReportStreams {
  std::vector<StreamReport> streams{};
  bool operator==(const ReportStreams&) const = default;
};
using ControlOperation =
    std::variant<Invite, Join, Fence, Leave, Publish, Withdraw, Lookup, RaiseEvent, ReportStreams>;

/// A call that the desk answers with a ControlReply, outside the order of calls. A Join is rank 0's alone,
/// and has no number.
struct ControlRequest {
  std::int64_t number = 0;
  ControlOperation operation;
  std::string name;  ///< Of the group, the key or the event.
  Bytes value{};     ///< Rank 0's counts.
  Duration timeout{};

  bool operator==(const ControlRequest& other) const {
    return number == other.number && operation == other.operation && name == other.name;
  }
};

struct ControlReply {
  std::int64_t control_request = 0;
  std::string name;
  std::optional<Failure> failure{};
  Bytes value{};                       ///< Lookup
  std::vector<std::string> members{};  ///< Invite, Join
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

struct Event {
  EventKind kind = EventKind::raised;
  std::string name{};    ///< Of the group, or of a raised event.
  std::string source{};  ///< The context that it is about, or that raised it.
  std::string message{};
  Bytes value{};
};

/// From rank 0: so many raised events have reached it, which makes room for as many more.
struct EventsReceived {
  std::int64_t events = 0;
};

/// As in "fence the group 'ensemble'".
std::string describe(const ControlRequest& request);
/// Throws if a name or a size is not allowed.
void check_control_request(const ControlRequest& request);
void check_members(const std::vector<std::string>& members);

}  // namespace sluice::internal
