#pragma once

#include <functional>

namespace sluice::internal::mpi {

/// Makes the MPI call `send`, and returns its status. With OFI, MPICH would try for ever inside that call to
/// reach a process that has died. This limits the number of tries, and repeats the call only while `is_alive`
/// returns true. After that it throws. The limit applies to the whole process meanwhile, so no other thread
/// may be in MPI.
int retry_while(const std::function<bool()>& is_alive, const std::function<int()>& send);

}  // namespace sluice::internal::mpi
