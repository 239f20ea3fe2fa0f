#pragma once

#include "daemon/storage/disk/partial_file.hpp"

namespace sluice::internal::daemon {

/// Keeps a few deferred writes in memory, and the rest in a nameless file in the output's folder.
class DeferredDiskWrites final : public DeferredWrites {
 public:
  /// `crew` and `file` must outlive it.
  DeferredDiskWrites(const mpi::Communicator& crew, PartialFile& file) : crew_(crew), file_(file) {}

  void add(std::span<const Write> batch) override;
  void replay(std::int32_t variable) override;
  Comparison compare(std::int32_t variable, Tolerance tolerance) override;
  void merge(std::int32_t variable) override;
  Bytes values(std::int32_t variable) override;

 private:
  struct Entry {
    std::int64_t batch = 0;
    Write write;
    std::optional<Hyperslab> within;
    std::string bytes{};  ///< It is empty if the bytes are in the overflow file, at `extent`.
    Extent extent{};
  };
  using Visitor = std::function<void(const Write&, std::span<const std::byte>)>;

  /// Visits the stored writes in the order of their batches. This is collective: every back visits the same
  /// number of writes, so some of them are empty.
  void for_each_write(std::int32_t variable, const Visitor& visit);
  Bytes read_file(const Write& where);

  const mpi::Communicator& crew_;
  PartialFile& file_;
  std::int64_t batches_ = 0;
  std::map<std::int32_t, std::vector<Entry>> entries_;  ///< The key is the variable.
  std::int64_t memory_bytes_ = 0;
  os::Descriptor overflow_;
  std::int64_t overflow_bytes_ = 0;
  std::optional<Failure> failure_;
};

}  // namespace sluice::internal::daemon
