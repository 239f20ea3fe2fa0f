#pragma once

#include <string>

namespace sluice::internal::daemon {

/// Formats the daemon's JSON status as text for people.
std::string status_text(const std::string& json);

}  // namespace sluice::internal::daemon
