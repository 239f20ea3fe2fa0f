#pragma once

#include "config/parser/settings.hpp"

namespace sluice::internal::config {

/// Checks all that can be known of `derived`, `grids` and `inputs` without a model, and of their use in
/// streams. It also fills in the defaults that depend on other keys.
void check_field_rules(Settings& settings);

/// Throws if the settings need a field that is neither derived nor one of these.
void check_field_names(const Settings& settings, std::vector<std::string> names);

}  // namespace sluice::internal::config
