#include "daemon/lead/crews.hpp"

#include <algorithm>

#include "daemon/lead/budget.hpp"

namespace sluice::internal::daemon {
namespace {

/// Jobs without payload are small, but a context that sends very many must not get far ahead of the others.
constexpr std::int64_t most_jobs = 16;

std::int64_t rounds_in(const Task& task) {
  return !std::holds_alternative<Call>(task) || call_of<Round>(task) != nullptr ? 1 : 0;
}

}  // namespace

Crews::Crews(const Topology& topology, const Service& service) : topology_(topology), service_(service) {
  for (const CrewId crew : service.crews) loads_[crew] = {};
}

CrewId Crews::least_busy(std::int64_t file_bytes) const {
  return std::ranges::min(ids(), {}, [&](CrewId crew) {
    return loads_.at(crew).files * file_bytes + loads_.at(crew).size_bytes;
  });
}

void Crews::add_load(CrewId crew, std::int64_t files, std::int64_t size_bytes) {
  loads_[crew].files += files;
  loads_[crew].size_bytes += size_bytes;
}

bool Crews::has_room(CrewId crew) const {
  const Load& load = loads_.at(crew);
  return load.jobs < most_jobs && load.rounds < Budget::rounds_in_flight;
}

void Crews::start(Work work, Time time) {
  Load& load = loads_[work.crew];
  if (load.jobs++ == 0) load.since = time;
  load.rounds += rounds_in(work.task);
  const std::size_t backs = topology_.backs_of(service_, work.crew).size();
  running_.emplace(next_number_, Running{std::move(work), {next_number_}, backs});
  ++next_number_;
}

std::optional<Crews::Running> Crews::record_completion(JobDone done, Time time) {
  Running& job = running_.at(done.job);
  keep_first(job.done.failure, done.failure);
  job.done.busy = std::max(job.done.busy, done.busy);
  job.done.read_bytes += done.read_bytes;
  job.done.has_more = done.has_more;
  if (done.read_result) job.done.read_result = std::move(done.read_result);
  if (--job.backs_left > 0) return std::nullopt;
  Load& load = loads_[job.work.crew];
  --load.jobs;
  load.rounds -= rounds_in(job.work.task);
  load.since = time;
  return std::move(running_.extract(done.job).mapped());
}

std::vector<CrewStatus> Crews::status(Time time) const {
  std::vector<CrewStatus> all;
  for (const CrewId crew : ids()) {
    const Load& load = loads_.at(crew);
    CrewStatus& status = all.emplace_back(CrewStatus{crew, load.files, load.size_bytes, load.jobs});
    const auto oldest =
        std::ranges::find(running_, crew, [](const auto& entry) { return entry.second.work.crew; });
    if (oldest == running_.end()) continue;
    status.context = oldest->second.work.participants.context;
    status.activity = activity_of(oldest->second.work.task);
    status.busy = time - load.since;
  }
  return all;
}

}  // namespace sluice::internal::daemon
