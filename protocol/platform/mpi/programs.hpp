#pragma once

#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::mpi {

/// Collective over all ranks of a launch. Gives a number, from 1 on, that the ranks of one program share.
int program_number(const Communicator& launch);

}  // namespace sluice::internal::mpi
