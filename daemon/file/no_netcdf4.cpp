// For a build without netCDF-C.
#include "daemon/file/format.hpp"

namespace sluice::daemon {

bool has_netcdf4() { return false; }

std::unique_ptr<InputFile> open_netcdf4(const mpi::Communicator& /*crew*/,
                                        const std::filesystem::path& /*path*/) {
  throw Error(
      Code::mismatch,
      "it is a NetCDF-4 file, and this daemon was built without netCDF-C; convert it with 'nccopy -k cdf5'");
}

}  // namespace sluice::daemon
