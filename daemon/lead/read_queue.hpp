#pragma once

#include <deque>
#include <map>

#include "daemon/core/messages/messages.hpp"

namespace sluice::internal::daemon {

/// What one context's reads are waiting for at the lead: a job for their next slab, or their file.
class ReadQueue {
 public:
  /// A read that has yet to be found.
  struct Search {
    std::int32_t participants = all_ranks;
    Read read;
    std::vector<ArraySize> array_sizes;
    std::vector<int> fronts;
    std::int32_t spread = 1;
    std::optional<Time> deadline{};  ///< Once it is being held.
  };

  /// Fronts that want the same slab share a job, for as long as the backs would have to send them no more
  /// than `most_far_bytes`.
  void push(SlabRequest slab_request, std::int64_t most_far_bytes);
  /// Empty if none is waiting for this crew.
  std::vector<SlabRequest> take_slab_requests(CrewId crew);
  [[nodiscard]] std::int64_t waiting() const { return std::ssize(slab_requests_); }

  void hold(Search search, Time time);
  /// A held read whose file should be looked for now. There is one at a time for each path.
  std::optional<Search> take_due(Time time);
  /// That one is held no longer, so the others of its path are due.
  void release(const std::string& path);
  [[nodiscard]] std::vector<std::string> awaited_files() const;

 private:
  struct Waiters {
    std::multimap<Time, Search> searches;  ///< By deadline.
    Time next_look;
  };

  std::deque<std::vector<SlabRequest>> slab_requests_;
  std::map<std::string, Waiters> held_;
};

}  // namespace sluice::internal::daemon
