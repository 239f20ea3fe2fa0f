#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/base/basics.hpp"

namespace sluice::internal::daemon {
using CrewId = std::int32_t;  ///< Unique in the daemon.
inline constexpr CrewId all_crews = -1;

struct Crew {
  std::vector<int> backs;
  bool reads_by_node = false;  ///< Each node reads all that its fronts need, and none sends input to another.
};

struct Service {
  std::string name;
  std::vector<int> fronts{};
  std::vector<int> backs{};
  std::vector<CrewId> crews{};

  /// The front that admits its contexts and numbers their jobs.
  [[nodiscard]] int lead() const { return fronts.front(); }
};

/// Which daemon rank does what, and where.
struct Topology {
  /// What the settings ask of one service. What is left out is chosen here.
  struct Spec {
    std::string name = "default";
    std::optional<std::int32_t> ranks{};
    std::optional<std::int32_t> backs_per_node{};
    std::optional<std::int32_t> crew_size{};
    bool reads_by_node = false;  ///< Granted to the crews that have a back beside every front.
  };

  /// The rank that speaks for the whole daemon. It is also the first service's lead.
  static constexpr int coordinator = 0;

  std::vector<int> nodes;  ///< For each rank. Ranks with the same number can share memory.
  std::vector<Service> services{};
  std::vector<Crew> crews{};

  /// The services get consecutive ranks. Only one of a single rank has a rank with both roles: in a larger
  /// one, such a rank could wait in a crew's collective call for a back whose own front waits for it in an
  /// accept.
  static Topology assign(std::vector<int> nodes, std::vector<Spec> specs);
  /// For a model's own ranks, which accept nobody: each is its own front, and a back.
  static Topology attached(std::vector<int> nodes);

  [[nodiscard]] int size() const { return static_cast<int>(nodes.size()); }
  [[nodiscard]] const Service& service_of(int rank) const;
  /// Nothing unless it is a back.
  [[nodiscard]] std::optional<CrewId> crew_of(int rank) const;
  [[nodiscard]] bool is_front(int rank) const;
  [[nodiscard]] bool is_lead(int rank) const { return service_of(rank).lead() == rank; }
  [[nodiscard]] bool share_memory(int rank, int other) const { return nodes[rank] == nodes[other]; }
  [[nodiscard]] const std::vector<int>& backs_of(const Service& service, CrewId crew) const {
    return crew == all_crews ? service.backs : crews[crew].backs;
  }
  /// The backs of a crew that read for this front, or together with this back.
  [[nodiscard]] std::vector<int> readers_of(int rank, CrewId crew) const;
  [[nodiscard]] std::string role_of(int rank) const;

 private:
  void add_service(const Spec& spec, int first);
};

}  // namespace sluice::internal::daemon
