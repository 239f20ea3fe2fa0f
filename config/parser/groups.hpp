#pragma once

#include "config/parser/keys.hpp"

namespace sluice::internal::config {

/// `groups` must stay where it is for as long as the keys are used.
Key groups_section(std::vector<GroupRule>& groups);
/// What no single key shows. Throws.
void check_groups(const Settings& settings);

}  // namespace sluice::internal::config
