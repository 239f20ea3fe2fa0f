#pragma once

#include <string>
#include <string_view>

namespace sluice::internal::os {

/// A caller's path of a file, from this process's working directory. Throws if it cannot be one.
std::string absolute_path(std::string_view path);
/// An absolute path with its links and ".." resolved, so that all who mean one file agree. Neither the file
/// nor a link's target need exist. A path that cannot be followed is given back as it is.
std::string canonical_path(const std::string& path);

}  // namespace sluice::internal::os
