#include "daemon/lead/read_queue.hpp"

#include <algorithm>

namespace sluice::daemon {

void ReadQueue::push(Want want, std::int64_t most_far_bytes) {
  const auto can_join = [&](const std::vector<Want>& job) {
    const Want& first = job.front();
    if (first.party != want.party || first.passage.read.id != want.passage.read.id ||
        first.passage.slab != want.passage.slab)
      return false;
    std::int64_t far_bytes = want.far_bytes;
    for (const Want& each : job) far_bytes += each.far_bytes;
    return far_bytes <= most_far_bytes && std::ranges::count(job, want.front, &Want::front) == 0;
  };
  const auto found = std::ranges::find_if(wants_, can_join);
  (found == wants_.end() ? wants_.emplace_back() : *found).push_back(std::move(want));
}

std::vector<Want> ReadQueue::take_wants(CrewId crew) {
  const auto oldest =
      std::ranges::find(wants_, crew, [](const std::vector<Want>& job) { return job.front().passage.crew; });
  if (oldest == wants_.end()) return {};
  std::vector<Want> wants = std::move(*oldest);
  wants_.erase(oldest);
  return wants;
}

void ReadQueue::hold(Search search, Time time) {
  using namespace std::chrono_literals;
  Waiters& waiters = held_[search.read.subject.path];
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

}  // namespace sluice::daemon
