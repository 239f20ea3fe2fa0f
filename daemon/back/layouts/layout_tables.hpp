#pragma once

#include <map>

#include "daemon/core/files/mapper.hpp"
#include "daemon/core/messages/messages.hpp"
#include "daemon/core/messages/topology.hpp"

namespace sluice::internal::daemon {

/// Holds what one back knows about one set of participants: which of them holds which cells, and where the
/// pieces of those on its host are.
class LayoutTables {
 public:
  /// The cell maps of one layout.
  struct Tables {
    std::map<int, CellMap> clients;  ///< The clients on this host, by rank.
    std::map<int, CellMap> fronts;   ///< The fronts on other hosts. Each has one map for all its clients.
  };

  LayoutTables(const Topology& topology, int self, ContextId context, Mapper& mapper)
      : topology_(topology), self_(self), context_(context), mapper_(mapper) {}

  /// Maps the memory of the clients on this host.
  void open_context(const std::vector<Pieces>& fronts);
  void define(Id layout, std::int64_t cells, std::vector<Pieces> fronts);
  void release(Id layout) { layouts_.erase(layout); }

  [[nodiscard]] const Tables& tables(Id layout) const { return layouts_.at(layout); }
  /// Returns the address of a piece of a client on this host. Throws if the client's memory could not be
  /// mapped.
  [[nodiscard]] std::byte* piece(int rank, Extent extent, bool is_writing = false) const;
  /// Returns the address of a part of some shared memory, which is about to be read or written.
  [[nodiscard]] std::byte* use(const Location& location, Extent extent, bool is_writing) const;

 private:
  const Topology& topology_;
  int self_;
  ContextId context_;
  Mapper& mapper_;
  std::map<int, Location> locations_;  ///< The memory of each client that has been mapped.
  std::map<Id, Tables> layouts_;
};

/// Returns a failure that names the ranks, if any cell is held twice.
std::optional<Failure> find_overlap(std::span<const Dimension> dimensions, const std::vector<Pieces>& fronts);

}  // namespace sluice::internal::daemon
