// Preloaded, it makes a launcher that does not set MPI_APPNUM, or with FIXED_APPNUM one that gives 0 to all.
#include <mpi.h>

#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
int MPI_Comm_get_attr(MPI_Comm communicator, int key, void* value, int* found) {
  if (key != MPI_APPNUM) return PMPI_Comm_get_attr(communicator, key, value, found);
  static int zero = 0;
  *static_cast<int**>(value) = &zero;
  *found = std::getenv("FIXED_APPNUM") != nullptr ? 1 : 0;  // NOLINT(concurrency-mt-unsafe)
  return MPI_SUCCESS;
}
