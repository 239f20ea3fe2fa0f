#pragma once

#include "daemon/core/messages/messages.hpp"

namespace sluice::internal::daemon {

/// Used in place of a crew for work that the coordinator or a group's lead does.
inline constexpr CrewId no_local_crew = -2;

/// A job as the lead keeps it, before and after it gets its number. The details of each kind of job are in
/// `task`.
struct Work {
  Participants participants;
  Task task;
  std::vector<Sender> senders{};     ///< The fronts that await its outcome.
  std::optional<Failure> failure{};  ///< A failure that is known already.
  std::int64_t size_bytes = 0;       ///< The number of bytes that it writes.
  std::int64_t round_bytes = 0;      ///< The context's limit on a round.
  CrewId crew = all_crews;
  /// Its sequence number in the context's JobQueue. A ReadSlab has none.
  std::optional<std::int64_t> sequence{};
  std::optional<MemberAssignment> assignment{};  ///< Only work on a group's file has one.
};

}  // namespace sluice::internal::daemon
