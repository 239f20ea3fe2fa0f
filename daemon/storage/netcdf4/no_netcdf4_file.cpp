// This file is used in a build without a parallel netCDF-C.
#include "daemon/storage/format/format.hpp"
#include "daemon/storage/netcdf4/zstd_filter.hpp"

namespace sluice::internal::daemon::netcdf4 {
namespace {

Error refusal() {
  return {Code::invalid,
          "this daemon was built without a parallel netCDF-C, and cannot write NetCDF-4; use format: cdf5"};
}

}  // namespace

void register_zstd_filter() {}

bool can_write() { return false; }

std::unique_ptr<FormatFile> create(const mpi::Communicator& /*crew*/, const std::filesystem::path& /*path*/,
                                   const Schema& /*schema*/) {
  throw refusal();
}

std::unique_ptr<FormatFile> open(const mpi::Communicator& /*crew*/, const std::filesystem::path& /*path*/,
                                 Access /*access*/, const std::vector<Hint>& /*hints*/) {
  throw refusal();
}

}  // namespace sluice::internal::daemon::netcdf4
