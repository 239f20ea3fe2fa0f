#pragma once

#include <map>

#include "daemon/lead/work.hpp"

namespace sluice::internal::daemon {

/// Tracks a service's crews for the lead: how busy each crew is, and which jobs its backs are doing.
class Crews {
 public:
  struct Running {
    Work work;
    JobDone done;  ///< The results of all its backs, combined.
    std::size_t backs_left = 0;
  };

  Crews(const Topology& topology, const Service& service);

  [[nodiscard]] const std::vector<CrewId>& ids() const { return service_.crews; }
  /// Returns the crew with the least load. An open file counts as much as `file_bytes` of queued rounds.
  [[nodiscard]] CrewId least_busy(std::int64_t file_bytes) const;
  /// Adds to a crew's open files and queued bytes. Negative numbers take load away.
  void add_load(CrewId crew, std::int64_t files, std::int64_t size_bytes);

  /// Whether the crew may be given another job.
  [[nodiscard]] bool has_room(CrewId crew) const;
  /// Returns the number of rounds and slabs that the crew has been given, and has not finished.
  [[nodiscard]] std::int64_t rounds_at(CrewId crew) const { return loads_.at(crew).rounds; }
  [[nodiscard]] JobNumber next_number() const { return next_number_; }
  /// Records that the work has been sent to its crew, as the job `next_number()`.
  void start(Work work, Time time);
  /// Records one back's result, and returns the job once all its backs are done. A crew's jobs end in the
  /// order of their numbers.
  std::optional<Running> record_completion(JobDone done, Time time);

  [[nodiscard]] std::vector<CrewStatus> status(Time time) const;

 private:
  struct Load {
    std::int64_t files = 0;
    std::int64_t size_bytes = 0;
    std::int64_t jobs = 0;
    std::int64_t rounds = 0;
    Time since{};  ///< When the crew started on its oldest job.
  };

  const Topology& topology_;
  const Service& service_;
  std::map<CrewId, Load> loads_;
  std::map<JobNumber, Running> running_;
  JobNumber next_number_ = 0;
};

}  // namespace sluice::internal::daemon
