#include "daemon/lead/read_queue.hpp"

#include <algorithm>

namespace sluice::internal::daemon {

void ReadQueue::push(SlabRequest slab_request, std::int64_t most_far_bytes) {
  const auto can_join = [&](const std::vector<SlabRequest>& job) {
    const SlabRequest& first = job.front();
    if (first.participants != slab_request.participants ||
        first.read_slab.read.id != slab_request.read_slab.read.id ||
        first.read_slab.slab != slab_request.read_slab.slab)
      return false;
    std::int64_t far_bytes = slab_request.far_bytes;
    for (const SlabRequest& each : job) far_bytes += each.far_bytes;
    return far_bytes <= most_far_bytes &&
           std::ranges::count(job, slab_request.front, &SlabRequest::front) == 0;
  };
  const auto found = std::ranges::find_if(slab_requests_, can_join);
  (found == slab_requests_.end() ? slab_requests_.emplace_back() : *found).push_back(std::move(slab_request));
}

std::vector<SlabRequest> ReadQueue::take_slab_requests(CrewId crew) {
  const auto oldest = std::ranges::find(
      slab_requests_, crew, [](const std::vector<SlabRequest>& job) { return job.front().read_slab.crew; });
  if (oldest == slab_requests_.end()) return {};
  std::vector<SlabRequest> wants = std::move(*oldest);
  slab_requests_.erase(oldest);
  return wants;
}

void ReadQueue::hold(Search search, Time time) {
  using namespace std::chrono_literals;
  Waiters& waiters = held_[search.read.read_target.path];
  const Time deadline = search.deadline.value();
  waiters.searches.emplace(deadline, std::move(search));
  // However many files are awaited, the file system is asked 200 times a second at most.
  waiters.next_look = time + std::max<Duration>(50ms, std::ssize(held_) * 5ms);
}

std::optional<ReadQueue::Search> ReadQueue::take_due(Time time) {
  for (auto& [path, waiters] : held_) {
    if (waiters.searches.empty() || waiters.next_look == Time::max()) continue;
    if (std::min(waiters.next_look, waiters.searches.begin()->first) > time) continue;
    waiters.next_look = Time::max();
    return std::move(waiters.searches.extract(waiters.searches.begin()).mapped());
  }
  return std::nullopt;
}

void ReadQueue::release(const std::string& path) {
  const auto found = held_.find(path);
  if (found == held_.end()) return;
  found->second.next_look = {};
  if (found->second.searches.empty()) held_.erase(found);
}

std::vector<std::string> ReadQueue::awaited_files() const {
  std::vector<std::string> paths;
  for (const auto& [path, waiters] : held_) paths.push_back(path);
  return paths;
}

}  // namespace sluice::internal::daemon
