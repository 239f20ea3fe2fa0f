#pragma once

#include <deque>
#include <map>

#include "daemon/lead/crews.hpp"

namespace sluice::internal::daemon {

/// Holds one context's agreed calls until their jobs are done. Each file has one crew, and each crew has its
/// own queue, so the work on one file can overtake that on another. The model cannot observe this, because a
/// file gets its final name, and a read looks for a file, only after all earlier work.
class JobQueue {
 public:
  /// `crews` must outlive the queue.
  JobQueue(Crews& crews, std::int64_t round_bytes) : crews_(crews), round_bytes_(round_bytes) {}

  /// Chooses a crew for the work, and queues it. `schema` is needed for a Begin.
  void add(Work work, const Schema* schema);
  /// Gives a sequence number to work that the coordinator or a group's lead does.
  void add_remote(Work& work);
  /// Whether all earlier work is done.
  [[nodiscard]] bool is_first(const Work& work) const { return unfinished_.begin()->first == work.sequence; }
  /// Removes and returns the next work for this crew, or for all_crews, if it may start now.
  std::optional<Work> take(CrewId crew);
  void finish(const Work& work);

  [[nodiscard]] std::int64_t waiting() const;
  [[nodiscard]] std::vector<CrewId> awaited_crews() const;
  [[nodiscard]] std::vector<FileStatus> files() const;

 private:
  /// A Participants::rank, and the id of one of its collections.
  using CollectionKey = std::pair<std::int32_t, Id>;

  CrewId begin(CollectionKey collection, Begin& begin, const Schema& schema);
  [[nodiscard]] CrewId crew_of(CollectionKey collection) const;
  CrewId close(CollectionKey collection);
  [[nodiscard]] CrewId reader_of(const std::string& path) const;
  [[nodiscard]] bool may_start(const Work& work) const;

  Crews& crews_;
  std::int64_t round_bytes_;
  std::int64_t next_sequence_ = 0;
  std::map<CrewId, std::deque<Work>> crew_queues_;  ///< A queue is removed when it becomes empty.
  /// The crew of all waiting and running work, by sequence number.
  std::map<std::int64_t, CrewId> unfinished_;
  std::map<CollectionKey, FileStatus> open_;
  /// The key is the sequence number of the work that closes the file.
  std::multimap<std::int64_t, FileStatus> closing_;
};

}  // namespace sluice::internal::daemon
