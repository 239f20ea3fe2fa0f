#pragma once

#include <string>
#include <vector>

namespace sluice::internal::config {

/// Ends the message about an unknown key, as in "; did you mean 'every'? Valid: ...". It knows what other I/O
/// servers call Sluice's keys, and makes no guess if no valid key is near.
std::string advise_on_key(const std::string& unknown, const std::vector<std::string>& valid);

}  // namespace sluice::internal::config
