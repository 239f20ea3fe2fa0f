#pragma once

#include <set>
#include <string>
#include <string_view>

namespace sluice::internal::os {

/// Makes a caller's path absolute, using this process's working directory. Throws if it cannot be the path of
/// a file.
std::string absolute_path(std::string_view path);
/// Resolves the links and ".." in an absolute path, so that all paths of one file become equal. Neither the
/// file nor a link's target needs to exist. A path that cannot be resolved is returned unchanged.
std::string canonical_path(const std::string& path);
/// Returns the existing paths that match a pattern of glob(3).
std::set<std::string> paths_matching(const std::string& pattern);

}  // namespace sluice::internal::os
