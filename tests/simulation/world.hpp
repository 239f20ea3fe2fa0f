#pragma once

#include <cstdint>

namespace sluice::internal::simulation {

/// Runs the real client, front, lead and back logic in one process. Everything else is drawn from `seed`: the
/// ranks and their hosts, the memory limits, the programs, the delays and the faults. Throws std::logic_error
/// if there is a deadlock, a limit is exceeded, a byte is lost or misplaced, or the backs' collective calls
/// differ.
void simulate(std::uint64_t seed, bool shows_log);

}  // namespace sluice::internal::simulation
