#include "daemon/runtime/loop/setup.hpp"

#include <algorithm>

#include "config/parser/load.hpp"
#include "daemon/storage/format/format.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::daemon {

config::Settings load_settings(const mpi::Communicator& ranks, const ConfigSource& source) {
  Bytes sources;
  ranks.together([&] {
    if (ranks.rank() == 0) sources = encode(config::Sources::read(source.file, source.assignments));
  });
  return config::load(decode<config::Sources>(ranks.broadcast(std::move(sources), 0)));
}

namespace {

Topology::Spec usual_spec(const config::ServerSettings& server) {
  return {.backs_per_node = server.rank_counts.backs_per_node,
          .crew_size = server.rank_counts.crew_size,
          .reads_by_node = server.sharing == config::Sharing::node};
}

}  // namespace

Topology topology_of(const config::ServerSettings& server, std::vector<int> nodes) {
  if (server.spare_ranks >= std::ssize(nodes)) {
    throw Error(Code::invalid, "server.spare is ", server.spare_ranks, ", which leaves none of the daemon's ",
                nodes.size(), " rank(s) for a service");
  }
  const Topology::Spec usual = usual_spec(server);
  std::vector<Topology::Spec> specs;
  for (const auto& [name, ranks, rank_counts] : server.services) {
    specs.push_back({name, ranks,
                     rank_counts.backs_per_node ? rank_counts.backs_per_node : usual.backs_per_node,
                     rank_counts.crew_size ? rank_counts.crew_size : usual.crew_size, usual.reads_by_node});
  }
  return Topology::assign(std::move(nodes), specs.empty() ? std::vector{usual} : specs, server.spare_ranks);
}

Policy policy_of(const config::Settings& settings) {
  Policy policy{.memory_bytes = settings.server.memory_bytes,
                .cache_bytes = settings.server.cache_bytes,
                .reads_netcdf4 = netcdf4::can_read(),
                .writes_netcdf4 = netcdf4::can_write(),
                .groups = settings.rules.groups,
                .new_service = usual_spec(settings.server)};
  for (GroupRule& group : policy.groups) group.wait_for = group.wait_for.value_or(settings.client.timeout);
  for (const StreamRule& rule : settings.streams) {
    const GroupRule* group =
        settings.rules.find_group(settings.rules.resolve(rule.given_name(), rule.file).group);
    const auto& outputs = rule.content.outputs;
    const bool is_for_group = group != nullptr && rule.contexts.empty();
    policy.streams.push_back({rule.name, rule.place, is_for_group ? group->members : rule.contexts,
                              rule.pools_fields(group != nullptr && group->is_coupled),
                              outputs && std::ranges::all_of(*outputs, &OutputRule::is_optional),
                              is_for_group});
  }
  return policy;
}

std::int64_t mapped_bytes(const config::ServerSettings& server) { return server.memory_bytes / 2 + 32 * mib; }

std::int64_t assembly_bytes(const config::ServerSettings& server) {
  // It comes from the quarter of the memory that is for rounds in flight.
  return std::min(server.memory_bytes / 8, 32 * mib);
}

Duration file_time_limit(const config::Settings& settings) {
  return settings.client.timeout + std::max<Duration>(settings.client.timeout, std::chrono::seconds(20));
}

}  // namespace sluice::internal::daemon
