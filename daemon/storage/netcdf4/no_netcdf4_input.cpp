// This file is used in a build without netCDF-C.
#include "daemon/storage/format/format.hpp"

namespace sluice::internal::daemon::netcdf4 {

bool can_read() { return false; }

std::unique_ptr<InputFile> open_input(const mpi::Communicator& /*crew*/,
                                      const std::filesystem::path& /*path*/) {
  throw Error(
      Code::mismatch,
      "it is a NetCDF-4 file, and this daemon was built without netCDF-C; convert it with 'nccopy -k cdf5'");
}

}  // namespace sluice::internal::daemon::netcdf4
