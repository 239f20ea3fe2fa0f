#pragma once

#include "daemon/lead/work.hpp"

namespace sluice::internal::daemon {

/// A service's crews as the lead sees them: how busy each is, and the jobs that are at its backs.
class Crews {
 public:
  struct Running {
    Work work;
    JobDone done;  ///< Of all its backs together.
    std::size_t backs_left = 0;
  };

  Crews(const Topology& topology, const Service& service);

  [[nodiscard]] const std::vector<CrewId>& ids() const { return service_.crews; }
  /// An open file weighs as much as `file_bytes` of rounds that are yet to be written.
  [[nodiscard]] CrewId least_busy(std::int64_t file_bytes) const;
  void add_load(CrewId crew, std::int64_t files, std::int64_t size_bytes);

  [[nodiscard]] bool has_room(CrewId crew) const;
  [[nodiscard]] JobNumber next_number() const { return next_number_; }
  void start(Work work, Time time);
  /// Gives the job once all its backs are done. A crew's jobs end in the order of their numbers.
  std::optional<Running> record_completion(JobDone done, Time time);

  [[nodiscard]] std::vector<CrewStatus> status(Time time) const;

 private:
  struct Load {
    std::int64_t files = 0;
    std::int64_t size_bytes = 0;
    std::int64_t jobs = 0;
    std::int64_t rounds = 0;
    Time since{};  ///< When it turned to its oldest job.
  };

  const Topology& topology_;
  const Service& service_;
  std::map<CrewId, Load> loads_;
  std::map<JobNumber, Running> running_;
  JobNumber next_number_ = 0;
};

}  // namespace sluice::internal::daemon
