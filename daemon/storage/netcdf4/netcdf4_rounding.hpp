#pragma once

#include "protocol/model/schema.hpp"

/// Decides which variables of a NetCDF-4 file are rounded, and handles the attributes that declare it to
/// readers.
namespace sluice::internal::daemon::netcdf4 {
/// Returns, for each variable, the significant digits that its encoding asks for, or 0 if it must not be
/// rounded.
std::vector<int> wanted_digits(const Schema& schema);

bool is_rounding_attribute(const Attribute& attribute);
/// Returns how many digits a value must keep for its variable's attributes to be true, or 0 if they declare
/// no rounding.
int declared_digits(const std::vector<Attribute>& attributes);
/// Gives `after` the rounding attribute of `before`, if there is one. It describes values that are in the
/// file already.
void keep_rounding_attribute(const std::vector<Attribute>& before, std::vector<Attribute>& after);
/// Returns the attributes for a new variable that is rounded to `digits` digits. Its values may have been
/// rounded before.
std::vector<Attribute> with_rounding_attribute(std::vector<Attribute> attributes, int digits);

}  // namespace sluice::internal::daemon::netcdf4
