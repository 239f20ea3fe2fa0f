#pragma once

#include <cstdint>

#include "tests/simulation/stream_counts.hpp"

namespace sluice::internal::simulation {

/// Runs the real client, front, lead and back logic in one process. Everything else is drawn from `seed`: the
/// ranks and their hosts, the memory limits, the programs, the delays and the faults. Throws std::logic_error
/// if there is a deadlock, a limit is exceeded, a byte is lost or misplaced, or the backs' collective calls
/// differ. It adds what its streams have done to `counts`.
void simulate(std::uint64_t seed, bool shows_log, StreamCounts& counts);

}  // namespace sluice::internal::simulation
