#pragma once

#include <cstdint>

namespace sluice::internal::simulation {

/// How much of the streams' code the seeds have run.
struct StreamCounts {
  std::int64_t runs = 0;
  std::int64_t complete_runs = 0;  ///< The others were ended by the operator, or by a stop of the daemon.
  std::int64_t jobs = 0;
  std::int64_t streams = 0;                ///< Those of the complete runs.
  std::int64_t reductions_over_space = 0;  ///< Those of the complete runs.
  std::int64_t checkpoints = 0;            ///< Those that were acknowledged.
  std::int64_t restores = 0;
  std::int64_t records = 0;  ///< Those that were compared with the reference at the end of a run.
};

}  // namespace sluice::internal::simulation
