#pragma once

#include <memory>
#include <set>

#include "daemon/core/files/storage.hpp"
#include "protocol/wire/messages.hpp"

namespace sluice::internal::daemon {

/// Defers the writes to fixed variables in a file that has an earlier run's records. New coordinates would
/// move those records to other places, so they must agree with the file's before anything is overwritten.
/// All calls are collective.
class FixedWrites {
 public:
  /// The references must outlive it.
  FixedWrites(OutputFile& file, const Schema& schema) : file_(file), schema_(schema) {}

  /// Returns what to write this round with. It defers the coordinates and, if asked, all fixed variables.
  Writer writer_for(const Round& round, bool defers_all);
  /// Returns a failure if a deferred coordinate differs from the file's.
  std::optional<Failure> compare_coordinates();
  /// Makes the deferred writes. A coordinate is written only where the file has fill.
  void write();

 private:
  OutputFile& file_;
  const Schema& schema_;
  std::unique_ptr<DeferredWrites> deferred_;
  std::set<std::int32_t> coordinates_;
  std::set<std::int32_t> others_;
  std::set<std::int32_t> incomplete_;  ///< The coordinates to which the deferred writes would add values.
};

}  // namespace sluice::internal::daemon
