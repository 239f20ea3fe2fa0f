#pragma once

#include "daemon/storage/format/format.hpp"
#include "protocol/platform/os/descriptor.hpp"
#include "protocol/platform/os/watchdog.hpp"

namespace sluice::internal::daemon {

/// An input file of any format. It runs each call under the watchdog, and fails a read if the file has
/// changed since it was opened.
class DiskInput final : public InputFile {
 public:
  /// This is collective. With `records`, the daemon itself is still writing the file.
  DiskInput(const mpi::Communicator& crew, os::Watchdog& watchdog, Duration time_limit, std::string path,
            std::optional<std::int64_t> records);
  DiskInput(const DiskInput&) = delete;
  DiskInput& operator=(const DiskInput&) = delete;
  ~DiskInput() override;

  [[nodiscard]] const Header& header() const override { return file_->header(); }
  void measure_strings(const std::optional<std::string>& variable) override;
  void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) override;
  void release_buffers() override { file_->release_buffers(); }

 private:
  [[nodiscard]] os::Watchdog::Guard watch(std::string_view activity) const;

  const mpi::Communicator& crew_;
  os::Watchdog& watchdog_;
  Duration time_limit_;
  std::string path_;
  bool is_being_written_;
  os::Descriptor descriptor_;
  FileStamp stamp_;
  std::unique_ptr<InputFile> file_;
};

/// Looks at a path, on this rank alone. An absent file is not an error. Throws if the path cannot be reached,
/// or is not a regular file.
FileProbe probe_file(const std::string& path);

}  // namespace sluice::internal::daemon
