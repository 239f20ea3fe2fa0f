#include "daemon/lead/slab_queue.hpp"

#include <algorithm>

namespace sluice::internal::daemon {

void SlabQueue::push(SlabRequest request) {
  const auto can_join = [&](const std::vector<SlabRequest>& job) {
    const SlabRequest& first = job.front();
    if (first.participants != request.participants || first.read_slab.read.id != request.read_slab.read.id ||
        first.read_slab.slab != request.read_slab.slab)
      return false;
    std::int64_t far_bytes = request.far_bytes;
    for (const SlabRequest& each : job) far_bytes += each.far_bytes;
    return far_bytes <= most_far_bytes_ && std::ranges::count(job, request.front, &SlabRequest::front) == 0;
  };
  const auto found = std::ranges::find_if(jobs_, can_join);
  (found == jobs_.end() ? jobs_.emplace_back() : *found).push_back(std::move(request));
}

std::vector<SlabRequest> SlabQueue::take(CrewId crew) {
  const auto oldest = std::ranges::find(
      jobs_, crew, [](const std::vector<SlabRequest>& job) { return job.front().read_slab.crew; });
  if (oldest == jobs_.end()) return {};
  std::vector<SlabRequest> requests = std::move(*oldest);
  jobs_.erase(oldest);
  return requests;
}

}  // namespace sluice::internal::daemon
