#pragma once

#include "config/parser/settings.hpp"

namespace sluice::internal::config {

/// Throws an Error that names the keys in which `wanted` differs, of those that a running daemon cannot
/// change.
void require_reloadable(const ServerSettings& running, const ServerSettings& wanted);

}  // namespace sluice::internal::config
