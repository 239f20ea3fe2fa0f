#include "daemon/core/messages/topology.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "protocol/base/error.hpp"

namespace sluice::internal::daemon {
namespace {

/// Divides the ranks that are left over among the services that do not ask for a number of ranks.
void distribute_ranks(std::vector<Topology::Spec>& specs, std::int64_t ranks, std::int64_t spare) {
  std::int64_t named = 0;
  std::int64_t unnamed = 0;
  for (const Topology::Spec& spec : specs) spec.ranks ? named += *spec.ranks : ++unnamed;
  if (unnamed == 0 ? named != ranks : named + unnamed > ranks) {
    throw Error(Code::invalid, "server.services needs ", unnamed == 0 ? "" : "at least ", named + unnamed,
                " daemon ranks, but ", ranks + spare, " were launched",
                spare > 0 ? cat(", and server.spare keeps ", spare, " of them") : "",
                ". A service without 'ranks' takes those left over");
  }
  for (Topology::Spec& spec : specs) {
    if (spec.ranks) continue;
    spec.ranks = static_cast<std::int32_t>(divide_up(ranks - named, unnamed--));
    named += *spec.ranks;
  }
}

}  // namespace

std::vector<int> Service::ranks() const {
  std::vector<int> all;
  std::ranges::set_union(fronts, backs, std::back_inserter(all));
  return all;
}

void Topology::update_positions() {
  positions.assign(nodes.size(), -1);
  for (std::int32_t position = 0; position < std::ssize(services); ++position) {
    for (const int rank : services[position].ranks()) positions[rank] = position;
  }
}

void Topology::remove_service(std::size_t position) {
  services.erase(services.begin() + static_cast<std::ptrdiff_t>(position));
  update_positions();
}

void Topology::add_service(const Spec& spec, std::vector<int> ranks, std::size_t position) {
  Service service{.name = spec.name, .spec = spec};
  std::ranges::sort(ranks);
  std::map<int, int> sizes;
  for (const int rank : ranks) ++sizes[nodes[rank]];
  std::map<int, int> seen;
  int lone_ranks = 0;
  for (const int rank : ranks) {
    const int size = sizes[nodes[rank]];
    const int backs = spec.backs_per_node.value_or((size + 1) / 2);
    if (size > 1 && backs >= size) {
      throw Error(Code::invalid, "backs_per_node is ", backs, ", which leaves no front on a node with ", size,
                  " ranks of the service ", quote(spec.name), "; lower it, or launch more ranks");
    }
    const bool is_front = size == 1 ? lone_ranks++ % 2 == 0 : seen[nodes[rank]]++ < size - backs;
    (is_front ? service.fronts : service.backs).push_back(rank);
  }
  if (service.backs.empty()) service.backs = service.fronts;

  // The backs go to the crews round-robin, so that a crew spans as many nodes and network links as it can.
  const std::int64_t backs = std::ssize(service.backs);
  const std::int64_t count = divide_up(backs, spec.crew_size.value_or(backs));
  for (std::int64_t index = 0; index < count; ++index) {
    const CrewId id = service.crews.emplace_back(crews.size());
    Crew& crew = crews.emplace_back(Crew{{}, spec.reads_by_node});
    for (std::int64_t back = index; back < backs; back += count) crew.backs.push_back(service.backs[back]);
    if (std::ranges::any_of(service.fronts, [&](int front) { return readers_of(front, id).empty(); }))
      crew.reads_by_node = false;
  }
  services.insert(services.begin() + static_cast<std::ptrdiff_t>(position), std::move(service));
  update_positions();
}

Topology Topology::assign(std::vector<int> nodes, std::vector<Spec> specs, std::int32_t spare) {
  Topology topology{std::move(nodes)};
  distribute_ranks(specs, topology.size() - spare, spare);
  int first = 0;
  for (const Spec& spec : specs) {
    std::vector<int> ranks(spec.ranks.value());
    std::iota(ranks.begin(), ranks.end(), first);
    topology.add_service(spec, std::move(ranks), topology.services.size());
    first += spec.ranks.value();
  }
  return topology;
}

Topology Topology::attached(std::vector<int> nodes) {
  std::vector<int> all(nodes.size());
  std::iota(all.begin(), all.end(), 0);
  return {std::move(nodes), {{"attached", all, all, {0}}}, {{all}}, std::vector<std::int32_t>(all.size())};
}

std::vector<int> Topology::spare_ranks() const {
  std::vector<int> ranks;
  for (int rank = 0; rank < size(); ++rank) {
    if (is_spare(rank)) ranks.push_back(rank);
  }
  return ranks;
}

const Service* Topology::find_service(const std::string& name) const {
  const auto found = std::ranges::find(services, name, &Service::name);
  return found == services.end() ? nullptr : &*found;
}

std::size_t Topology::position_of(const std::string& name) const {
  if (const Service* service = find_service(name)) return service - services.data();
  std::vector<std::string> names;
  for (const Service& service : services) names.push_back(service.name);
  throw Error(Code::invalid, "the daemon has no service ", quote(name), suggest(name, names));
}

std::optional<CrewId> Topology::crew_of(int rank) const {
  if (is_spare(rank)) return std::nullopt;
  for (const CrewId crew : service_of(rank).crews) {
    if (std::ranges::binary_search(crews[crew].backs, rank)) return crew;
  }
  return std::nullopt;
}

bool Topology::is_front(int rank) const {
  return !is_spare(rank) && std::ranges::binary_search(service_of(rank).fronts, rank);
}

std::vector<int> Topology::readers_of(int rank, CrewId crew) const {
  std::vector<int> readers = crews[crew].backs;
  if (crews[crew].reads_by_node) std::erase_if(readers, [&](int back) { return !share_memory(rank, back); });
  return readers;
}

std::string Topology::role_of(int rank) const {
  if (is_spare(rank)) return "spare";
  if (!crew_of(rank)) return "front";
  return is_front(rank) ? "front+back" : "back";
}

}  // namespace sluice::internal::daemon
