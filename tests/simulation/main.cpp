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
    for (seed = first; seed < first + count; ++seed) sluice::internal::simulation::simulate(seed, count == 1);
    std::cout << count << " seeds passed\n";
    return 0;
  } catch (const std::exception& error) {
    if (seed >= 0) std::cerr << "seed " << seed << ": ";
    std::cerr << error.what() << '\n';
    return 1;
  }
}
