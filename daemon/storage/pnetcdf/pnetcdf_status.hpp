#pragma once

#include <functional>
#include <string>
#include <string_view>

/// Finds out whether a call to PnetCDF has failed, and why. PnetCDF reports a failed read or write without
/// its cause, which errno usually still has. OMPIO, Open MPI's own MPI-IO, does not report the failure at
/// all. Clear errno before a call whose result is given to `cause_of` or `has_unreported_failure`.
namespace sluice::internal::daemon::pnetcdf {

/// Throws Error, on this rank alone, if `status` is a failure.
void check(int status, std::string_view what);
/// Makes a call that writes to the file and returns a status. Throws Error, on this rank alone, if it fails.
void check_write(const std::function<int()>& call, std::string_view what);

std::string cause_of(int status);
/// Whether a read or a write has failed although PnetCDF has reported success. `is_short` says that PnetCDF
/// has counted fewer bytes than it was asked to move.
bool has_unreported_failure(bool is_short);

}  // namespace sluice::internal::daemon::pnetcdf
