#pragma once

#include "config/parser/settings.hpp"
#include "daemon/core/messages/policy.hpp"
#include "daemon/core/messages/topology.hpp"
#include "protocol/platform/mpi/communicator.hpp"

/// Derives the arguments of an engine's parts from the settings.
namespace sluice::internal::daemon {

/// The YAML file, and the KEY=VALUE assignments that override it.
struct ConfigSource {
  std::string file;
  std::vector<std::string> assignments{};
};

/// Loads the settings. This is collective: only the first rank reads the file, so all get the same settings.
config::Settings load_settings(const mpi::Communicator& ranks, const ConfigSource& source);
Topology topology_of(const config::ServerSettings& server, std::vector<int> nodes);
Policy policy_of(const config::Settings& settings);
/// Returns how much of its clients' buffers a rank may have in its resident set.
std::int64_t mapped_bytes(const config::ServerSettings& server);
/// Returns the size of a front's AssemblyBuffer.
std::int64_t assembly_bytes(const config::ServerSettings& server);
/// Returns the watchdog's limit for one call into a file. It is longer than the clients' timeout, so that
/// they fail first, with an error that says more than the watchdog can.
Duration file_time_limit(const config::Settings& settings);
/// The limit for a crew's collective calls is practically infinite, because a back that gave up would leave
/// its crew out of step.
inline constexpr Duration crew_time_limit = std::chrono::hours(24 * 365);

}  // namespace sluice::internal::daemon
