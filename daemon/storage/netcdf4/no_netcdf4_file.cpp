// This file is used in a build that cannot write NetCDF-4.
#include "daemon/storage/format/format.hpp"
#include "daemon/storage/netcdf4/zstd_filter.hpp"

namespace sluice::internal::daemon::netcdf4 {
namespace {

Error refusal() {
  return {Code::invalid,
          "this daemon was built without a parallel netCDF-C, zstd or libdeflate, and cannot write NetCDF-4; "
          "use format: cdf5"};
}

}  // namespace

void register_zstd_filter() {}

bool can_write() { return false; }

std::unique_ptr<FormatFile> define(const mpi::Communicator& /*crew*/, const std::filesystem::path& /*path*/,
                                   const Schema& /*wanted*/) {
  throw refusal();
}

std::unique_ptr<FormatFile> open(const mpi::Communicator& /*crew*/, const std::filesystem::path& /*path*/,
                                 Access /*access*/) {
  throw refusal();
}

void clear_writer_flag(const os::Descriptor& /*file*/) { throw refusal(); }

}  // namespace sluice::internal::daemon::netcdf4
