#pragma once

#include <deque>

#include "daemon/core/messages/messages.hpp"

/// The logic of the coordinator, lead, front and back has no side effects. It appends these actions to a
/// queue, and the Engine carries them out.
namespace sluice::internal::daemon {

/// Sends a message to a daemon rank, which may be this one.
struct Send {
  int rank = 0;
  Message message;
};
/// Sends a reply to one client rank.
struct SendToClient {
  ContextId context = 0;
  int client = 0;
  Reply reply;
};
/// Receives the next payload of a remote client into `destination`.
struct Fetch {
  ContextId context = 0;
  int client = 0;
  std::span<std::byte> destination;
};
/// Sends values that have been read to a remote client.
struct Deliver {
  ContextId context = 0;
  int client = 0;
  std::int64_t offset = 0;  ///< The offset in the client's staging buffer.
  std::span<const std::byte> payload;
};
/// Closes all of a context's channels at this front.
struct CloseChannels {
  ContextId context = 0;
  /// Every client has sent CloseChannel, and no payload is still being sent.
  bool is_clean = false;
  bool is_orderly = false;  ///< The same value that the clients got in ContextEnded.
};
/// Writes one line to the daemon's log.
struct Log {
  Severity severity = Severity::info;
  std::string text;
};
/// Prints a context's closing report.
struct Report {
  std::string text;
};
/// Answers a request that came to the control server.
struct Respond {
  Caller caller = 0;
  EndpointReply answer;
};
using Action =
    std::variant<Send, SendToClient, Fetch, Deliver, CloseChannels, Log, Report, TraceTrack, Respond>;
using Actions = std::deque<Action>;

inline std::string describe_context(ContextId context, std::string_view name) {
  return cat("context ", quote(name), " (#", context, ')');
}
/// Returns the prefix of every log line and error message about a context.
inline std::string about(std::string_view context_name) { return cat("context ", quote(context_name), ": "); }

}  // namespace sluice::internal::daemon
