#pragma once

#include "daemon/back/layouts/layout_tables.hpp"
#include "daemon/back/read/cache.hpp"
#include "daemon/core/messages/actions.hpp"

namespace sluice::internal::daemon {

/// Reads one back's blocks of one slab, and hands the pieces on: straight into the rooms of those on its
/// host, and merged to each front on another.
class ReadScatter {
 public:
  /// Those who read together take the blocks in turn.
  struct ReaderPosition {
    CrewPosition crew_position;
    std::int64_t fewest_readers = 1;  ///< Of all that read at once. It sets the number of collective calls.
  };

  /// All of them outlive the dealer.
  ReadScatter(const Topology& topology, const LayoutTables& layout_tables, const Job& job,
              const std::vector<Pieces>& fronts);

  /// Collective. It may throw on this back alone, but only once it has made all its calls.
  void read(InputFile& file, Cache& cache, ReaderPosition reader);
  /// Each front on another host waits for this, whatever has failed.
  void send(Actions& actions);
  [[nodiscard]] std::int64_t read_bytes() const { return read_bytes_; }

 private:
  [[nodiscard]] bool is_needed(Range part) const;
  void scatter(Range part, const std::byte* values);

  const LayoutTables& layout_tables_;
  const ReadSlab& read_slab_;
  bool reads_by_node_;
  const LayoutTables::Tables& tables_;
  const std::vector<Pieces>& fronts_;
  Geometry geometry_;
  std::map<int, ReadPieces> far_;
  std::int64_t read_bytes_ = 0;
};

}  // namespace sluice::internal::daemon
