#pragma once

#include "protocol/platform/mpi/info.hpp"

namespace sluice::internal::mpi {

/// Creates a file through MPI-IO, on this rank alone, and closes it. A failure is ignored.
inline void try_to_create_file(const char* path, const Info& hints) {
  MPI_File file = MPI_FILE_NULL;
  if (MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, hints.handle(), &file) ==
      MPI_SUCCESS)
    MPI_File_close(&file);
}

}  // namespace sluice::internal::mpi
