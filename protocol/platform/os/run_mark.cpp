#include "protocol/platform/os/run_mark.hpp"

#include <linux/limits.h>
#include <sys/xattr.h>

#include <cerrno>

namespace sluice::internal::os {
namespace {

constexpr const char* run_attribute = "user.sluice.run";

}  // namespace

void set_run(const Descriptor& file, std::string_view run) {
  // The NUL is stored too, because netCDF-C searches every extended attribute as if it ended with one.
  const std::string text(run);
  if (fsetxattr(file.number(), run_attribute, text.c_str(), text.size() + 1, 0) != 0 && errno != ENOTSUP)
    throw system_error("cannot mark it with the run that writes it");
}

std::optional<std::string> run_of(const std::filesystem::path& path) {
  std::string run(XATTR_SIZE_MAX, '\0');
  if (getxattr(path.c_str(), run_attribute, run.data(), run.size()) < 0) return std::nullopt;
  return run.substr(0, run.find('\0'));
}

}  // namespace sluice::internal::os
