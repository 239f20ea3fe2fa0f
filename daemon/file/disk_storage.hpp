#pragma once

#include "daemon/back/storage.hpp"
#include "protocol/mpi/communicator.hpp"
#include "protocol/os/watchdog.hpp"

namespace sluice::daemon {

/// Real files: a format's file on the whole crew, and its custody on the first back.
class DiskStorage final : public Storage {
 public:
  /// The watchdog ends the daemon if one call into a file takes longer than `patience`.
  DiskStorage(const mpi::Communicator& crew, os::Watchdog& watchdog, Duration patience)
      : crew_(crew), watchdog_(watchdog), patience_(patience) {}

  std::unique_ptr<OutputFile> open(const std::string& path, const Schema& schema,
                                   std::optional<std::int64_t> resumed_records) override;
  Sighting look(const std::string& path) override;
  std::unique_ptr<InputFile> open_input(const std::string& path,
                                        std::optional<std::int64_t> records) override;

 private:
  class PartialFile;

  const mpi::Communicator& crew_;
  os::Watchdog& watchdog_;
  Duration patience_;
  std::int64_t open_files_ = 0;
};

}  // namespace sluice::daemon
