#pragma once

#include <string>
#include <string_view>

namespace sluice::protocol::os {

/// A caller's path of a file, from this process's working directory. Throws if it cannot be one.
std::string absolute_path(std::string_view path);

}  // namespace sluice::protocol::os
