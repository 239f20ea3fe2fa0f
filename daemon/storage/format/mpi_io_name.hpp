#pragma once

#include <fcntl.h>

#include <filesystem>
#include <string>

#include "protocol/platform/os/descriptor.hpp"
#include "protocol/text/text.hpp"

namespace sluice::internal::daemon {

/// What to call a file before MPI-IO, for as long as it is open. Older ROMIO and PnetCDF take all up to a
/// path's first colon for the kind of file system, and then open or clobber whatever the rest names. netCDF-C
/// turns a backslash into a slash. Such a file is therefore named by a descriptor.
class MpiIoName {
 public:
  MpiIoName() = default;
  MpiIoName(const std::filesystem::path& path, bool creates) : text_(path) {
    if (!confuses_mpi_io(path)) return;
    file_ = os::Descriptor::open(path, creates ? O_WRONLY | O_CREAT : O_PATH);
    text_ = cat("/proc/self/fd/", file_.number());
  }

  /// Whether the file is named by a descriptor.
  static bool confuses_mpi_io(const std::filesystem::path& path) {
    return path.native().find_first_of(":\\") != std::string::npos;
  }

  [[nodiscard]] const char* text() const { return text_.c_str(); }

 private:
  os::Descriptor file_;
  std::string text_;
};

}  // namespace sluice::internal::daemon
