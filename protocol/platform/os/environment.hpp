#pragma once

#include <cstdlib>
#include <string>

namespace sluice::internal::os {

/// Returns an empty text if the variable is not set.
inline std::string environment_value(const std::string& name) {
  const char* const value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

}  // namespace sluice::internal::os
