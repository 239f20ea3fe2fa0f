#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/basics.hpp"

namespace sluice::daemon {
using namespace protocol;

/// Which daemon rank does what, and where.
struct Roster {
  /// The front that admits contexts and numbers the jobs.
  static constexpr int lead = 0;

  std::vector<int> nodes;  ///< For each rank. Ranks with the same number can share memory.
  std::vector<int> fronts;
  std::vector<int> backs;
  bool reads_by_node = false;  ///< Each node reads all that its fronts need, and none sends input to another.

  /// Only a daemon of one rank has a rank with both roles. In a larger one, such a rank could wait in a
  /// crew's collective call for a back whose own front waits for it in an accept.
  /// Reading by node needs a back beside every front.
  static Roster assign(std::vector<int> nodes, std::optional<int> backs_per_node, bool reads_by_node = false);

  [[nodiscard]] bool is_front(int rank) const;
  [[nodiscard]] bool is_back(int rank) const;
  [[nodiscard]] bool share_memory(int rank, int other) const { return nodes[rank] == nodes[other]; }
  /// The backs that read for this front, or together with this back.
  [[nodiscard]] std::vector<int> readers_of(int rank) const;
  [[nodiscard]] std::string role_of(int rank) const;
};

}  // namespace sluice::daemon
