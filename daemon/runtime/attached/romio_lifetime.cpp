// An attached context may be disconnected as late as MPI_Finalize. Without this file, the ROMIO in Open MPI
// would shut down before that, while the context's files are still open.
#include "protocol/platform/mpi/launch.hpp"
#include "protocol/platform/mpi/request.hpp"

namespace sluice::internal::daemon {
namespace {

/// ROMIO registers its shutdown with MPI_Finalize when it opens its first file. If that happens as the engine
/// is loaded, the client registers later, and so the client's handler runs first.
[[gnu::constructor]] void start_romio() {
  if (!mpi::is_open_mpi || !mpi::is_running()) return;
  mpi::prefer_romio();
  MPI_File file = MPI_FILE_NULL;
  if (MPI_File_open(MPI_COMM_SELF, "/proc/self/exe", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) == MPI_SUCCESS)
    MPI_File_close(&file);
}

}  // namespace
}  // namespace sluice::internal::daemon
