#pragma once

#include "daemon/lead/read_queue.hpp"

namespace sluice::daemon {

/// A job as the lead keeps it, before and after it gets its number.
struct Work {
  /// A front that awaits the outcome, and its own number for the step or the Want.
  struct Sender {
    int front = 0;
    std::int64_t number = 0;
  };

  Party party;
  Task task;
  std::vector<Sender> senders{};
  std::optional<Failure> failure{};  ///< What is known to have gone wrong already.
  std::optional<ReadQueue::Search> search{};
  std::int64_t size_bytes = 0;  ///< That it writes.
  CrewId crew = all_crews;
  std::optional<std::int64_t> place{};  ///< In its context's agenda. A Passage has none.
};

}  // namespace sluice::daemon
