#include "protocol/platform/os/path.hpp"

#include <glob.h>

#include <filesystem>

#include "protocol/base/error.hpp"
#include "protocol/base/limits.hpp"

namespace sluice::internal::os {

std::string absolute_path(std::string_view path) {
  if (std::ssize(path) > limits::path_bytes) {
    throw Error(Code::limit, "the path is longer than the limit of ", limits::path_bytes, " bytes");
  }
  const std::filesystem::path given(path);
  if (!given.has_filename() || given.filename() == "." || given.filename() == "..") {
    throw Error(Code::invalid, "the path ", quote(path), " names no file");
  }
  std::error_code error;
  std::filesystem::path result;
  // ".." stays, since it may follow a symbolic link.
  for (const auto& part : std::filesystem::absolute(given, error)) {
    if (part != ".") result /= part;
  }
  if (error) throw Error(Code::io, "cannot find the working directory: ", error.message());
  return result;
}

std::string canonical_path(const std::string& path) {
  namespace fs = std::filesystem;
  constexpr int most_links = 40;  // As in Linux.
  fs::path rest = path;
  for (int links = 0; links < most_links; ++links) {
    std::error_code error;
    const fs::path resolved = fs::weakly_canonical(rest, error);
    if (error) break;
    // Any link that remains in the path has no target yet.
    bool has_link = false;
    rest.clear();
    for (const fs::path& part : resolved) {
      rest /= part;
      if (has_link || !fs::is_symlink(rest, error)) continue;
      rest = rest.parent_path() / fs::read_symlink(rest, error);
      has_link = true;
    }
    if (!has_link) return resolved;
  }
  return path;
}

std::set<std::string> paths_matching(const std::string& pattern) {
  glob_t found{};
  std::set<std::string> paths;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe without GLOB_TILDE.
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0)
    paths.insert(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

}  // namespace sluice::internal::os
