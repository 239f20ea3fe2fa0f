#pragma once

#include "daemon/lead/read_queue.hpp"

namespace sluice::internal::daemon {

/// In the place of a crew: the work is for the desk, or for a group's lead.
inline constexpr CrewId no_local_crew = -2;

/// A job as the lead keeps it, before and after it gets its number.
struct Work {
  Participants participants;
  Task task;
  std::vector<Sender> senders{};
  std::optional<Failure> failure{};  ///< What is known to have gone wrong already.
  std::optional<ReadQueue::Search> search{};
  std::int64_t size_bytes = 0;  ///< That it writes.
  CrewId crew = all_crews;
  std::optional<std::int64_t> place{};  ///< In its context's agenda. A ReadSlab has none.
  std::optional<MemberAssignment> assignment{};
  std::int64_t round_bytes = 0;
  bool wants_tables = false;
  std::int32_t spread = 1;  ///< Of the layout that it plans.
};

}  // namespace sluice::internal::daemon
