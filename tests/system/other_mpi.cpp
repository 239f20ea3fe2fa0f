// Preloaded, it makes the MPI library pass for another of its family.
#include <mpi.h>

#include <cstdio>

extern "C" int MPI_Get_library_version(char* version, int* length) {  // NOLINT(readability-*)
  PMPI_Get_library_version(version, length);
  *length = std::snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s 0.1",
                          version[0] == 'O' ? "Open MPI" : "MPICH");
  return MPI_SUCCESS;
}
