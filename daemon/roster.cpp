#include "daemon/roster.hpp"

#include <algorithm>
#include <map>

#include "protocol/error.hpp"

namespace sluice::daemon {

Roster Roster::assign(std::vector<int> nodes, std::optional<int> backs_per_node, bool reads_by_node) {
  Roster roster{.nodes = std::move(nodes)};
  if (roster.nodes.size() == 1) {
    roster.fronts = roster.backs = {lead};
    return roster;
  }
  std::map<int, int> sizes;
  for (const int node : roster.nodes) ++sizes[node];
  std::map<int, int> seen;
  int lone_ranks = 0;
  for (int rank = 0; rank < std::ssize(roster.nodes); ++rank) {
    const int size = sizes[roster.nodes[rank]];
    const int backs = backs_per_node.value_or((size + 1) / 2);
    if (size > 1 && backs >= size) {
      throw Error(Code::invalid, "server.backs_per_node is ", backs,
                  ", which leaves no front on a node with ", size,
                  " daemon ranks; lower it, or launch more ranks");
    }
    const bool is_front = size == 1 ? lone_ranks++ % 2 == 0 : seen[roster.nodes[rank]]++ < size - backs;
    (is_front ? roster.fronts : roster.backs).push_back(rank);
  }
  roster.reads_by_node = reads_by_node;
  if (std::ranges::any_of(roster.fronts, [&](int front) { return roster.readers_of(front).empty(); }))
    roster.reads_by_node = false;
  return roster;
}

bool Roster::is_front(int rank) const { return std::ranges::binary_search(fronts, rank); }
bool Roster::is_back(int rank) const { return std::ranges::binary_search(backs, rank); }

std::vector<int> Roster::readers_of(int rank) const {
  std::vector<int> readers = backs;
  if (reads_by_node) std::erase_if(readers, [&](int back) { return !share_memory(rank, back); });
  return readers;
}

std::string Roster::role_of(int rank) const {
  if (!is_back(rank)) return "front";
  return is_front(rank) ? "front+back" : "back";
}

}  // namespace sluice::daemon
