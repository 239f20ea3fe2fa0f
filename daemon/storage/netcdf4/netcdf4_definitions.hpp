#pragma once

#include "protocol/model/schema.hpp"

namespace sluice::internal::daemon::netcdf4 {
/// In define mode, on this rank alone. `to` has other attributes, or further dimensions and variables at its
/// end, which get their chunks, filters and the attribute that tells of rounding.
void change_header(int file, const Schema& from, const Schema& to);

}  // namespace sluice::internal::daemon::netcdf4
