#pragma once

#include <deque>

#include "daemon/core/messages/messages.hpp"

namespace sluice::internal::daemon {

/// Queues the slabs that one context's fronts have requested. Fronts that want the same slab share a job.
class SlabQueue {
 public:
  /// Fronts share a job only while a back would have to send them at most `most_far_bytes` in all.
  explicit SlabQueue(std::int64_t most_far_bytes) : most_far_bytes_(most_far_bytes) {}

  void push(SlabRequest request);
  /// Removes and returns the requests of this crew's next job. The list is empty if the crew has no slab to
  /// read.
  std::vector<SlabRequest> take(CrewId crew);
  [[nodiscard]] std::int64_t waiting() const { return std::ssize(jobs_); }

 private:
  std::int64_t most_far_bytes_;
  std::deque<std::vector<SlabRequest>> jobs_;
};

}  // namespace sluice::internal::daemon
