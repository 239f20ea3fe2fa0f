// An attached context may be disconnected as late as MPI_Finalize or the program's exit, and HDF5 would shut
// down before that, with the context's files open.
#include <hdf5.h>

#include "protocol/platform/mpi/request.hpp"

namespace {

/// HDF5 registers its shutdown with MPI_Finalize as it starts. Starting it when the engine is loaded lets the
/// client register afterwards, and so run first. A client that is left connected at exit calls MPI_Finalize.
[[gnu::constructor]] void start_hdf5() {
  if (!sluice::internal::mpi::is_running()) return;
  H5dont_atexit();
  H5open();
}

}  // namespace
