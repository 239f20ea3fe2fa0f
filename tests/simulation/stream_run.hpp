#pragma once

#include "tests/simulation/program.hpp"
#include "tests/simulation/stream_counts.hpp"
#include "tests/simulation/stream_reference.hpp"

namespace sluice::internal::simulation {

/// A run of a random scenario as a chain of jobs. A job may stop early or fail. The next one then starts from
/// a checkpoint that was acknowledged, with ranks and layouts of its own.
class StreamRun {
 public:
  static constexpr const char* context_name = "streams";

  StreamRun(Random& random, Disk& disk, StreamCounts& counts);
  StreamRun(const StreamRun&) = delete;
  StreamRun& operator=(const StreamRun&) = delete;
  ~StreamRun() = default;

  /// Creates the next job, which must not outlive the run. It is null if the run is over. Call it only when
  /// the daemon is done with the job before.
  std::unique_ptr<Program> next_job();
  /// Checks the files. Call it after the jobs' own `verify`. Only if the run `was_stopped` may it be
  /// incomplete.
  void verify(bool was_stopped);

 private:
  class Job;

  Random& random_;
  Disk& disk_;
  StreamCounts& counts_;
  StreamScenario scenario_;
  StreamDescription description_;
  StreamReference reference_;
  /// So many further jobs meet faults. It goes below 0 as jobs without faults are tried.
  std::int64_t faulty_jobs_left_;
  Job* job_ = nullptr;  ///< The latest.
  std::set<std::int64_t>
      checkpoints_;  ///< The steps of those that have been acknowledged, and are still valid.
  bool has_stopped_without_checkpoint_ = false;
};

}  // namespace sluice::internal::simulation
