#pragma once

#include <fcntl.h>

#include <filesystem>
#include <string>

#include "protocol/platform/os/descriptor.hpp"
#include "protocol/text/text.hpp"

namespace sluice::internal::daemon {

/// A name for a file that is safe to give to MPI-IO. It must exist for as long as the file is open.
///
/// Older ROMIO and PnetCDF take everything before a path's first colon as the kind of file system, and then
/// open or overwrite whatever the rest names. netCDF-C turns a backslash into a slash. A file with such a
/// path is therefore named through a descriptor.
class MpiIoName {
 public:
  MpiIoName() = default;
  MpiIoName(const std::filesystem::path& path, bool creates) : text_(path) {
    if (!confuses_mpi_io(path)) return;
    file_ = os::Descriptor::open(path, creates ? O_WRONLY | O_CREAT : O_PATH);
    text_ = cat("/proc/self/fd/", file_.number());
  }

  /// Whether the file must be named through a descriptor.
  static bool confuses_mpi_io(const std::filesystem::path& path) {
    return path.native().find_first_of(":\\") != std::string::npos;
  }

  [[nodiscard]] const char* text() const { return text_.c_str(); }

 private:
  os::Descriptor file_;
  std::string text_;
};

}  // namespace sluice::internal::daemon
