#include "daemon/storage/pnetcdf/pnetcdf_status.hpp"

#include <pnetcdf.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "protocol/base/error.hpp"
#include "protocol/platform/mpi/request.hpp"

namespace sluice::internal::daemon::pnetcdf {
namespace {

bool errno_has_cause() {
  constexpr std::array causes{ENOSPC, EDQUOT, EFBIG, EIO, EROFS, ESTALE, EBADF};
  return std::ranges::find(causes, errno) != causes.end();
}

}  // namespace

void check(int status, std::string_view what) {
  if (status != NC_NOERR) throw Error(Code::io, what, " failed in PnetCDF: ", ncmpi_strerror(status));
}

void check_write(const std::function<int()>& call, std::string_view what) {
  errno = 0;
  int status = call();
  if (status == NC_NOERR && has_unreported_failure(false)) status = NC_EWRITE;
  if (status != NC_NOERR) throw Error(Code::io, what, " failed in PnetCDF: ", cause_of(status));
}

std::string cause_of(int status) {
  if (!errno_has_cause()) return ncmpi_strerror(status);
  return cat(std::generic_category().message(errno), " (", ncmpi_strerror(status), ')');
}

bool has_unreported_failure(bool is_short) {
  // A short count alone proves nothing: a read is short where nothing has been written yet, and an aggregator
  // counts the bytes of other backs. Nor does a full count: PnetCDF adds the bytes of the record count, and
  // before release 1.13 it counts the bytes that it has asked for. So with Open MPI errno decides alone,
  // unless it is EBADF, which harmless calls leave too.
  return errno_has_cause() && (is_short || (mpi::is_open_mpi && errno != EBADF));
}

}  // namespace sluice::internal::daemon::pnetcdf
