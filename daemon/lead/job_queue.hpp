#pragma once

#include "daemon/lead/crews.hpp"

namespace sluice::internal::daemon {

/// One context's agreed calls, until their jobs are done. Each file has one crew, and each crew a lane, so
/// the work on one file can overtake that on another. It never shows: a file gets its name, and a read looks
/// for one, only when all earlier work is done.
class JobQueue {
 public:
  /// `crews` outlives the agenda.
  JobQueue(Crews& crews, std::int64_t round_bytes) : crews_(crews), round_bytes_(round_bytes) {}

  /// Chooses its crew. `schema` is that of a Begin.
  void add(Work work, const Schema* schema);
  /// Gives a place to work that is done elsewhere.
  void add_remote(Work& work);
  [[nodiscard]] bool is_first(const Work& work) const { return unfinished_.begin()->first == work.sequence; }
  /// The next for this crew, or for all_crews, if what it depends on allows.
  std::optional<Work> take(CrewId crew);
  void finish(const Work& work);

  [[nodiscard]] std::int64_t waiting() const;
  [[nodiscard]] std::vector<CrewId> awaited_crews() const;
  [[nodiscard]] std::vector<FileStatus> files() const;

 private:
  using CollectionKey = std::pair<std::int32_t, Id>;  ///< A party, and one of its collections.

  CrewId begin(CollectionKey collection, Begin& begin, const Schema& schema);
  [[nodiscard]] CrewId crew_of(CollectionKey collection) const;
  CrewId close(CollectionKey collection);
  [[nodiscard]] CrewId reader_of(const std::string& path) const;
  [[nodiscard]] bool may_start(const Work& work) const;

  Crews& crews_;
  std::int64_t round_bytes_;
  std::int64_t next_sequence_ = 0;
  std::map<CrewId, std::deque<Work>> crew_queues_;  ///< None is empty.
  std::map<std::int64_t, CrewId> unfinished_;       ///< By place, the running ones too.
  std::map<CollectionKey, FileStatus> open_;
  std::multimap<std::int64_t, FileStatus> closing_;  ///< By the place of what closes them.
};

}  // namespace sluice::internal::daemon
