#include "protocol/platform/os/run_mark.hpp"

#include <linux/limits.h>
#include <sys/xattr.h>

#include <cerrno>

namespace sluice::internal::os {
namespace {

constexpr const char* run_attribute = "user.sluice.run";

}  // namespace

void set_run(const Descriptor& file, std::string_view run) {
  if (fsetxattr(file.number(), run_attribute, run.data(), run.size(), 0) != 0 && errno != ENOTSUP)
    throw system_error("cannot mark it with the run that writes it");
}

std::optional<std::string> run_of(const std::filesystem::path& path) {
  std::string run(XATTR_SIZE_MAX, '\0');
  const ssize_t size_bytes = getxattr(path.c_str(), run_attribute, run.data(), run.size());
  if (size_bytes < 0) return std::nullopt;
  return run.substr(0, size_bytes);
}

}  // namespace sluice::internal::os
