#pragma once

#include "daemon/storage/disk/partial_file.hpp"

namespace sluice::internal::daemon {

/// The Storage that uses real files.
class DiskStorage final : public Storage {
 public:
  /// The watchdog ends the daemon if one call into a file takes longer than `time_limit`.
  DiskStorage(const mpi::Communicator& crew, os::Watchdog& watchdog, Duration time_limit)
      : crew_setup_{crew, watchdog, time_limit} {}

  void set_time_limit(Duration time_limit) { crew_setup_.time_limit = time_limit; }

  std::unique_ptr<OutputFile> open(const std::string& path, const Schema& schema,
                                   std::optional<std::int64_t> resumed_records) override;
  std::unique_ptr<GroupFile> open_shared(const std::string& path, const Schema& header) override;
  void limit_open_files(std::int64_t size_bytes) override { crew_setup_.open_files.limit(size_bytes); }
  FileProbe probe(const std::string& path) override;
  std::unique_ptr<InputFile> open_input(const std::string& path,
                                        std::optional<std::int64_t> records) override;

 private:
  void recover(const std::string& path, const std::string& run, std::int64_t records);

  PartialFile::CrewSetup crew_setup_;
};

}  // namespace sluice::internal::daemon
