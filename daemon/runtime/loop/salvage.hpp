#pragma once

#include "daemon/runtime/engine/engine.hpp"
#include "protocol/platform/mpi/launch.hpp"

namespace sluice::internal::daemon {

/// Gives as many files as possible their final names, after the daemon rank `dead` has died. Every surviving
/// rank calls it, and the launch must be ended when it returns.
///
/// A crew that is whole and in step closes its files. The backs of any other crew exit, without returning,
/// and their lead then recovers their files. `crew` has the rank's crew, and is used for nothing else.
void salvage_files(Engine& engine, Host& host, int self, int dead, const mpi::Communicator& crew,
                   std::span<const mpi::Launch::Neighbour> neighbours);

}  // namespace sluice::internal::daemon
