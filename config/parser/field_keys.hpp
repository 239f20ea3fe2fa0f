#pragma once

#include <vector>

#include "config/parser/keys.hpp"

namespace sluice::internal::config {

/// The keys of `derived`, `grids` and `inputs`.
Key derived_section(std::vector<DerivedRule>& rules);
Key grids_section(std::vector<GridRule>& rules);
Key inputs_section(std::vector<InputRule>& rules);

}  // namespace sluice::internal::config
