#pragma once

#include "protocol/model/schema.hpp"

/// Which variables of a NetCDF-4 file are rounded, and the attributes by which netCDF tells readers of it.
namespace sluice::internal::daemon::netcdf4 {
/// For each variable, the significant digits that its encoding asks for, or 0 if it is not to be rounded.
std::vector<int> wanted_digits(const Schema& schema);

bool is_rounding_attribute(const Attribute& attribute);
/// How many digits a value must keep for its variable's attributes to be true, or 0 if they tell of no
/// rounding.
int declared_digits(const std::vector<Attribute>& attributes);
/// The attributes of a new variable that is rounded to so many digits, and may have been rounded before.
std::vector<Attribute> with_rounding_attribute(std::vector<Attribute> attributes, int digits);

}  // namespace sluice::internal::daemon::netcdf4
