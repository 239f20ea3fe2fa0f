#pragma once

#include "protocol/model/schema.hpp"

namespace sluice::internal::daemon::netcdf4 {
/// Changes the header from `from` to `to`, in define mode and on this rank alone. `to` may have other
/// attributes, and further dimensions and variables at its end. New variables get their chunks, their filters
/// and the attribute that declares rounding.
void change_header(int file, const Schema& from, const Schema& to);

}  // namespace sluice::internal::daemon::netcdf4
