#pragma once

#include "protocol/model/schema.hpp"

namespace sluice::daemon::netcdf4 {
using namespace protocol;

/// In define mode, on this rank alone. `to` has other attributes, or further dimensions and variables at its
/// end, which get their chunks, filters and the attribute that tells of rounding.
void change_header(int file, const Schema& from, const Schema& to);

}  // namespace sluice::daemon::netcdf4
