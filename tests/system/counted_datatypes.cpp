// Preloaded, it counts the MPI datatypes that the process commits.
#include <mpi.h>

extern "C" {
long datatype_commits = 0;
}

// NOLINTNEXTLINE(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
int MPI_Type_commit(MPI_Datatype* type) {
  ++datatype_commits;
  return PMPI_Type_commit(type);
}
