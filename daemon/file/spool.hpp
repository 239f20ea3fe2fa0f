#pragma once

#include <filesystem>

#include "daemon/back/storage.hpp"
#include "protocol/mpi/communicator.hpp"
#include "protocol/os/descriptor.hpp"

namespace sluice::daemon {

/// Keeps a little in memory, and the rest in a nameless file beside the output.
class DiskSpool final : public Spool {
 public:
  /// `crew` and `file` outlive the spool.
  DiskSpool(const mpi::Communicator& crew, GroupFile& file) : crew_(crew), file_(file) {}

  void add(const Write& write) override;
  void replay(std::int32_t variable) override;

 private:
  struct Entry {
    Write write;
    std::optional<Hyperslab> within;
    std::string bytes{};  ///< Unless they are in the overflow.
    Extent extent{};
  };

  const mpi::Communicator& crew_;
  GroupFile& file_;
  std::vector<Entry> entries_;
  std::int64_t memory_bytes_ = 0;
  os::Descriptor overflow_;
  std::int64_t overflow_bytes_ = 0;
  std::optional<Failure> failure_;
};

}  // namespace sluice::daemon
