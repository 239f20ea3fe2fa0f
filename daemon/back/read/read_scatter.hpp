#pragma once

#include "daemon/back/layouts/layout_tables.hpp"
#include "daemon/back/read/cache.hpp"
#include "daemon/core/messages/actions.hpp"

namespace sluice::internal::daemon {

/// Reads one back's blocks of one slab, and passes the pieces on. It copies them straight into the buffers of
/// the clients on its host, and sends one merged piece to each front on another host.
class ReadScatter {
 public:
  /// A back's position among the backs that read together. They share the blocks round-robin.
  struct ReaderPosition {
    CrewPosition crew_position;
    /// The size of the crew's smallest set of readers. It decides the number of collective calls.
    std::int64_t fewest_readers = 1;
  };

  /// The arguments must outlive this object.
  ReadScatter(const Topology& topology, const LayoutTables& layout_tables, const Job& job,
              const std::vector<Pieces>& fronts);

  /// Reads the blocks and copies the pieces. This is collective. It may throw on this back alone, but only
  /// after it has made all its collective calls.
  void read(InputFile& file, Cache& cache, ReaderPosition reader);
  /// Sends the merged pieces. Call it even after a failure, because each front on another host waits for
  /// them.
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
