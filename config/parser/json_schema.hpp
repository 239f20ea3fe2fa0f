#pragma once

#include <string>

namespace sluice::internal::config {

/// The JSON Schema of the YAML, for editors. It is made from the keys that the parser takes.
std::string json_schema();

}  // namespace sluice::internal::config
