#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/base/basics.hpp"

namespace sluice::internal::daemon {
using CrewId = std::int32_t;  ///< It is unique within the daemon.
inline constexpr CrewId all_crews = -1;

/// The backs that make a file's collective calls together.
struct Crew {
  std::vector<int> backs;
  /// Each node reads all that its own fronts need, and sends no input to another node.
  bool reads_by_node = false;
};

/// The settings of one service. The topology chooses the values that are left out.
struct ServiceSpec {
  std::string name = "default";
  std::optional<std::int32_t> ranks{};
  std::optional<std::int32_t> backs_per_node{};
  std::optional<std::int32_t> crew_size{};
  /// It takes effect only in crews that have a back on the node of every front.
  bool reads_by_node = false;
};

/// The fronts and crews that serve a set of contexts.
struct Service {
  std::string name;
  std::vector<int> fronts{};
  std::vector<int> backs{};
  std::vector<CrewId> crews{};
  ServiceSpec spec{};

  /// Returns all its ranks, in rising order.
  [[nodiscard]] std::vector<int> ranks() const;
  /// Returns the front that admits the service's contexts and numbers their jobs.
  [[nodiscard]] int lead() const { return fronts.front(); }
};

/// Says which role each daemon rank has, and on which node it runs.
struct Topology {
  using Spec = ServiceSpec;

  /// The rank that coordinates the whole daemon. It may have any other role too.
  static constexpr int coordinator = 0;

  std::vector<int> nodes;  ///< The node of each rank. Ranks on the same node can share memory.
  std::vector<Service> services{};
  std::vector<Crew> crews{};  ///< It still has those of removed services, so that no id is used twice.
  std::vector<std::int32_t> positions{};  ///< The position of each rank's service, or -1 for a spare rank.

  /// Leaves the last `spare` ranks out, gives each service a run of the others, and divides them into fronts
  /// and backs. Only in a service of one rank does a rank have both roles. In a larger service that could
  /// deadlock: the rank could wait in a crew's collective call for a back whose front is waiting for the rank
  /// in an MPI accept.
  static Topology assign(std::vector<int> nodes, std::vector<Spec> specs, std::int32_t spare = 0);
  /// Returns the topology for attached mode, in which each of the model's ranks is its own front and also a
  /// back. That is safe because these ranks accept no connections.
  static Topology attached(std::vector<int> nodes);

  [[nodiscard]] int size() const { return static_cast<int>(nodes.size()); }
  [[nodiscard]] bool is_spare(int rank) const { return positions[rank] < 0; }
  [[nodiscard]] std::vector<int> spare_ranks() const;
  /// The rank must not be spare.
  [[nodiscard]] const Service& service_of(int rank) const { return services.at(positions[rank]); }
  [[nodiscard]] const Service* find_service(const std::string& name) const;
  /// Throws if there is no such service.
  [[nodiscard]] std::size_t position_of(const std::string& name) const;
  /// Returns nothing if the rank is not a back.
  [[nodiscard]] std::optional<CrewId> crew_of(int rank) const;
  [[nodiscard]] bool is_front(int rank) const;
  [[nodiscard]] bool is_lead(int rank) const { return !is_spare(rank) && service_of(rank).lead() == rank; }
  [[nodiscard]] bool share_memory(int rank, int other) const { return nodes[rank] == nodes[other]; }
  /// Returns the backs of a crew, or all of the service's backs for `all_crews`.
  [[nodiscard]] const std::vector<int>& backs_of(const Service& service, CrewId crew) const {
    return crew == all_crews ? service.backs : crews[crew].backs;
  }
  /// Returns the backs of a crew that read for the front `rank`, or that read together with the back `rank`.
  [[nodiscard]] std::vector<int> readers_of(int rank, CrewId crew) const;
  [[nodiscard]] std::string role_of(int rank) const;

  /// Makes a service of spare ranks, and puts it at `position`.
  void add_service(const Spec& spec, std::vector<int> ranks, std::size_t position);
  void remove_service(std::size_t position);

 private:
  void update_positions();
};

}  // namespace sluice::internal::daemon
