#pragma once

#include "config/parser/settings.hpp"
#include "daemon/core/messages/policy.hpp"
#include "daemon/core/messages/topology.hpp"
#include "protocol/platform/mpi/communicator.hpp"

/// From the settings to what an engine's parts are made with.
namespace sluice::internal::daemon {

struct ConfigSource {
  std::string file;
  std::vector<std::string> assignments{};
};

/// Collective. The first rank alone reads the file, so all have the same settings.
config::Settings load_settings(const mpi::Communicator& ranks, const ConfigSource& source);
Topology topology_of(const config::ServerSettings& server, std::vector<int> nodes);
Policy policy_of(const config::Settings& settings);
/// How much of its clients' buffers a back may have in its resident set.
std::int64_t mapped_bytes(const config::ServerSettings& server);
/// Clients get their own timeout first, and with it an error that says more than the watchdog can.
Duration file_time_limit(const config::Settings& settings);
/// For a crew's collective calls. A back that gave up would leave its crew out of step.
inline constexpr Duration crew_time_limit = std::chrono::hours(24 * 365);

}  // namespace sluice::internal::daemon
