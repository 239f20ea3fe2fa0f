#pragma once

#include <string_view>

namespace sluice::internal::client {

/// Whether two `units` attributes differ only in their spelling, as "m/s" and "m s-1" do, or "degC" and
/// "degrees Celsius".
bool are_same_units(std::string_view one, std::string_view other);

}  // namespace sluice::internal::client
