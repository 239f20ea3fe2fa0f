#pragma once

#include <cstdint>

namespace sluice::internal::simulation {

/// Runs the real client, front, lead and back logic in one process, with everything else drawn from `seed`:
/// the ranks and their hosts, the caps, the programs, the delays and the faults. Throws std::logic_error if
/// there is a deadlock, a cap is exceeded, a byte is lost or misplaced, or the backs' collective calls
/// differ.
void simulate(std::uint64_t seed, bool shows_log);

}  // namespace sluice::internal::simulation
