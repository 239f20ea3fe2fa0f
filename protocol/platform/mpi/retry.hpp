#pragma once

#include <functional>

namespace sluice::internal::mpi {

/// Makes the MPI call `send`, and gives its status. With OFI, MPICH would try for ever, inside that call, to
/// reach a process that has died. Here its tries are limited, and repeated only while `is_alive`. Then
/// this throws. The limit is process-wide meanwhile, so no other thread may be in MPI.
int retry_while(const std::function<bool()>& is_alive, const std::function<int()>& send);

}  // namespace sluice::internal::mpi
