#pragma once

#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::mpi {

/// Returns a number, at least 1, that the ranks of one program share. It is collective over all ranks of a
/// launch.
int program_number(const Communicator& launch);

}  // namespace sluice::internal::mpi
