#pragma once

#include <optional>
#include <string_view>

namespace sluice::internal::client {

/// Whether two `units` attributes differ only in their spelling, as "m/s" and "m s-1" do, or "degC" and
/// "degrees Celsius".
bool are_same_units(std::string_view one, std::string_view other);
/// What to multiply by to go from one unit of a coordinate to another. It knows pressures and lengths, and
/// gives nothing for empty units.
std::optional<double> unit_factor(std::string_view from, std::string_view to);

}  // namespace sluice::internal::client
