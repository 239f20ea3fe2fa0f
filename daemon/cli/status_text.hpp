#pragma once

#include <string>

namespace sluice::internal::daemon {

/// The daemon's status, for people.
std::string status_text(const std::string& json);

}  // namespace sluice::internal::daemon
