#include "daemon/lead/job_queue.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace sluice::internal::daemon {
namespace {

/// The lead never asks the file system, so it assumes that two paths with the same file name may be one file.
std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

CrewId JobQueue::begin(CollectionKey collection, Begin& begin, const Schema& schema) {
  if (!open_.contains(collection)) {
    CrewId crew = crews_.least_busy(round_bytes_);
    for (const auto& [sequence, file] : closing_) {
      if (file_name_of(file.path) == file_name_of(begin.path)) crew = file.crew;
    }
    open_[collection] = {begin.path, schema.name, crew};
    crews_.add_load(crew, 1, 0);
    if (crews_.ids().size() > 1) begin.schema = schema;  // This crew may not have seen the schema.
  }
  FileStatus& file = open_.at(collection);
  ++file.frames;
  return file.crew;
}

CrewId JobQueue::crew_of(CollectionKey collection) const {
  const auto found = open_.find(collection);
  return found == open_.end() ? crews_.ids().front() : found->second.crew;
}

CrewId JobQueue::close(CollectionKey collection) {
  const CrewId crew = crew_of(collection);
  if (auto entry = open_.extract(collection)) {
    entry.mapped().is_closing = true;
    closing_.emplace(next_sequence_, std::move(entry.mapped()));
  }
  return crew;
}

/// Only the crew that is writing a file can read it. Any other file always goes to the same crew, so that
/// equal reads find their blocks in that crew's caches.
CrewId JobQueue::reader_of(const std::string& path) const {
  CrewId crew = crews_.ids()[std::hash<std::string>{}(path) % crews_.ids().size()];
  for (const auto& [collection, file] : open_) {
    if (file.path == path) return file.crew;
    if (file_name_of(file.path) == file_name_of(path)) crew = file.crew;
  }
  return crew;
}

void JobQueue::add(Work work, const Schema* schema) {
  const std::int32_t participants = work.participants.rank;
  const CrewId everyone = crews_.ids().size() == 1 ? crews_.ids().front() : all_crews;
  work.crew = std::visit(
      Overloaded{[&](Begin& call) { return begin({participants, call.collection}, call, *schema); },
                 [&](Close& call) { return close({participants, call.collection}); },
                 [&](Read& call) { return reader_of(call.target.path); },
                 [&](Release& call) {
                   close({participants, call.id});
                   return everyone;
                 },
                 [&](CloseContext&) {
                   while (!open_.empty()) close(open_.begin()->first);
                   return everyone;
                 },
                 [&](auto& call) {
                   if constexpr (requires { call.collection; })
                     return crew_of({participants, call.collection});
                   return everyone;
                 }},
      std::get<Call>(work.task));
  work.sequence = next_sequence_++;
  unfinished_[*work.sequence] = work.crew;
  crews_.add_load(work.crew, 0, work.size_bytes);
  crew_queues_[work.crew].push_back(std::move(work));
}

void JobQueue::add_remote(Work& work) {
  work.sequence = next_sequence_++;
  unfinished_[*work.sequence] = work.crew = no_local_crew;
}

bool JobQueue::may_start(const Work& work) const {
  const std::int64_t sequence = work.sequence.value();
  const auto earlier = std::ranges::subrange(unfinished_.begin(), unfinished_.find(sequence));
  // Work for all crews does not count against any crew's limit, so each context may have only a little of it
  // under way.
  if (work.crew == all_crews && std::ranges::distance(std::views::take(earlier, 4)) == 4) return false;
  const auto comes_first = [&](const auto& queue) {
    return (work.crew == all_crews || queue.first == all_crews) && queue.second.front().sequence < sequence;
  };
  if (std::ranges::any_of(crew_queues_, comes_first)) return false;
  // Work on a group's file uses the context's layouts and memory, so these must not be freed before it is
  // done.
  if ((call_of<Release>(work.task) != nullptr || call_of<CloseContext>(work.task) != nullptr) &&
      std::ranges::any_of(earlier, [](const auto& entry) { return entry.second == no_local_crew; }))
    return false;
  // A repeated attempt to find a file has no senders, because no front waits for its answer.
  const bool is_new_read = call_of<Read>(work.task) != nullptr && !work.senders.empty();
  if (!is_new_read && !closing_.contains(sequence)) return true;
  return std::ranges::all_of(
      earlier, [&](const auto& entry) { return entry.second == work.crew && work.crew != all_crews; });
}

std::optional<Work> JobQueue::take(CrewId crew) {
  const auto queue = crew_queues_.find(crew);
  if (queue == crew_queues_.end() || !may_start(queue->second.front())) return std::nullopt;
  Work work = std::move(queue->second.front());
  queue->second.pop_front();
  if (queue->second.empty()) crew_queues_.erase(queue);
  return work;
}

void JobQueue::finish(const Work& work) {
  const std::int64_t sequence = work.sequence.value();
  unfinished_.erase(sequence);
  if (work.crew == no_local_crew) return;
  crews_.add_load(work.crew, 0, -work.size_bytes);
  while (const auto closed = closing_.extract(sequence)) crews_.add_load(closed.mapped().crew, -1, 0);
}

std::int64_t JobQueue::waiting() const {
  std::int64_t count = 0;
  for (const auto& [crew, queue] : crew_queues_) count += std::ssize(queue);
  return count;
}

std::vector<CrewId> JobQueue::awaited_crews() const {
  std::set<CrewId> crews;
  for (const auto& [sequence, crew] : unfinished_) crews.insert(crew);
  crews.erase(no_local_crew);
  if (crews.contains(all_crews)) return crews_.ids();
  return {crews.begin(), crews.end()};
}

std::vector<FileStatus> JobQueue::files() const {
  std::vector<FileStatus> all;
  for (const auto& [sequence, file] : closing_) all.push_back(file);
  for (const auto& [collection, file] : open_) all.push_back(file);
  return all;
}

}  // namespace sluice::internal::daemon
