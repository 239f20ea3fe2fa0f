// Usage: sluice-simulation FIRST_SEED COUNT. If COUNT is 1, it shows the daemon's log.
#include <iostream>
#include <span>

#include "protocol/base/units.hpp"
#include "tests/simulation/world.hpp"

int main(int argc, char** argv) {
  const std::span arguments(argv, argc);
  std::int64_t seed = -1;
  try {
    if (arguments.size() != 3) throw std::invalid_argument("usage: sluice-simulation FIRST_SEED COUNT");
    const std::int64_t first = sluice::internal::parse_integer(arguments[1], 0, std::int64_t{1} << 60);
    const std::int64_t count = sluice::internal::parse_integer(arguments[2], 1, std::int64_t{1} << 60);
    sluice::internal::simulation::StreamCounts counts;
    for (seed = first; seed < first + count; ++seed)
      sluice::internal::simulation::simulate(seed, count == 1, counts);
    std::cout << count << " seeds passed\n"
              << counts.runs << " runs with streams had " << counts.jobs << " jobs, " << counts.checkpoints
              << " checkpoints, " << counts.restores << " restores and " << counts.records
              << " checked records\n"
              << counts.complete_runs << " of them came to their end, with " << counts.streams
              << " streams and " << counts.reductions_over_space << " reductions over space\n";
    return 0;
  } catch (const std::exception& error) {
    if (seed >= 0) std::cerr << "seed " << seed << ": ";
    std::cerr << error.what() << '\n';
    return 1;
  }
}
