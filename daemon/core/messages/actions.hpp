#pragma once

#include <deque>

#include "daemon/core/messages/messages.hpp"

/// What the logic of lead, front and back asks to have done. The engine does it.
namespace sluice::internal::daemon {

struct Send {
  int rank = 0;
  Message message;
};
struct SendToClient {
  ContextId context = 0;
  int client = 0;
  Reply reply;
};
struct Fetch {
  ContextId context = 0;
  int client = 0;
  std::span<std::byte> destination;
};
struct Deliver {
  ContextId context = 0;
  int client = 0;
  std::int64_t offset = 0;  ///< In the client's staging buffer.
  std::span<const std::byte> payload;
};
/// Let go of a context's channels. It is clean if every client took leave.
struct CloseChannels {
  ContextId context = 0;
  bool is_clean = false;
  bool is_orderly = false;  ///< As they were told when it ContextEnded.
};
struct Log {
  Severity severity = Severity::info;
  std::string text;
};
struct Report {
  std::string text;
};
struct Respond {
  Caller caller = 0;
  EndpointReply answer;
};
using Action =
    std::variant<Send, SendToClient, Fetch, Deliver, CloseChannels, Log, Report, TraceTrack, Respond>;
using Actions = std::deque<Action>;

/// How every message about a context starts.
inline std::string about(std::string_view context_name) { return cat("context ", quote(context_name), ": "); }

}  // namespace sluice::internal::daemon
