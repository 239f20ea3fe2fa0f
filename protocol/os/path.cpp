#include "protocol/os/path.hpp"

#include <filesystem>

#include "protocol/error.hpp"
#include "protocol/limits.hpp"

namespace sluice::protocol::os {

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
  std::error_code error;
  const std::filesystem::path result = std::filesystem::weakly_canonical(path, error);
  return error ? path : result.string();
}

}  // namespace sluice::protocol::os
