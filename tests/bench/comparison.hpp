#pragma once

#include <mpi.h>

#include <string>
#include <vector>

namespace sluice::bench {

struct Comparison {
  std::string workload;
  std::string path;
  std::vector<std::string> backends;
  std::vector<std::string> total_only;  ///< The backends whose stall is not wanted.
  int repeats = 1;
  bool quick = false;
};

/// Runs the backends in turn, again and again, so that a noisy moment does not fall on one of them alone. It
/// prints a line of JSON for each. If ParallelIO is among them, the first of `ranks` is its I/O rank.
void compare(const Comparison& comparison, MPI_Comm ranks);

}  // namespace sluice::bench
