// An attached context may be disconnected as late as MPI_Finalize or the program's exit. Without this file,
// HDF5 would shut down before that, while the context's files are still open.
#include <hdf5.h>

#include "protocol/platform/mpi/request.hpp"

namespace {

/// HDF5 registers its shutdown with MPI_Finalize when it starts. If it starts as the engine is loaded, the
/// client registers later, and so the client's handler runs first. A client that is still connected at exit
/// calls MPI_Finalize.
[[gnu::constructor]] void start_hdf5() {
  if (!sluice::internal::mpi::is_running()) return;
  H5dont_atexit();
  H5open();
}

}  // namespace
