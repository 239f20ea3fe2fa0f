#include "daemon/runtime/loop/salvage.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <thread>

#include "daemon/storage/disk/recovery.hpp"
#include "daemon/storage/durability/journal.hpp"
#include "protocol/platform/os/path.hpp"

namespace sluice::internal::daemon {
namespace {

using namespace std::chrono_literals;

/// A file's writer on another host counts as dead only after 8 s.
constexpr auto recovery_time = 15s;

bool is_in_step(const mpi::Communicator& crew, std::int64_t jobs_done) {
  std::vector<std::int64_t> least;
  return !attempt([&] { least = crew.minimum({jobs_done, -jobs_done}); }) && least[0] == -least[1];
}

std::set<std::string> open_files_of(const ServiceStatus& service) {
  std::set<std::string> paths;
  for (const ContextStatus& context : service.contexts) {
    for (const FileStatus& file : context.files) paths.insert(file.path);
  }
  for (const GroupFileStatus& file : service.group_files) paths.insert(file.path);
  return paths;
}

/// A file cannot be recovered while its back lives, so this keeps trying.
void recover_all(std::set<std::string> paths, Host& host) {
  const auto self = mpi::Communicator::duplicate(MPI_COMM_SELF, 1min, "MPI");
  const Time deadline = now() + recovery_time;
  const auto is_settled = [&](const std::string& path) {
    const auto failure = attempt([&] {
      const std::filesystem::path partial = OutputNames{os::canonical_path(path)}.partial();
      if (std::error_code ignored; exists(partial, ignored) && !remove_if_empty(partial))
        host.log({Severity::warning, recover(self, partial)});
    });
    if (failure && now() < deadline) return false;
    if (failure) host.log({Severity::error, cat("cannot recover ", quote(path), ": ", failure->message)});
    return true;
  };
  for (; std::erase_if(paths, is_settled), !paths.empty();) std::this_thread::sleep_for(200ms);
}

}  // namespace

void salvage_files(Engine& engine, Host& host, int self, int dead, const mpi::Communicator& crew,
                   std::span<const mpi::Launch::Neighbour> neighbours) {
  const Topology& topology = engine.topology();
  for (int rank = 0; rank < topology.size(); ++rank) {
    if (rank != self && rank != dead) attempt([&] { host.send(rank, encode_message(RankLost{dead})); });
  }
  // A back on this node may be waiting for the dead one in a collective call, and so get no message.
  if (const auto broken = topology.crew_of(dead); broken && broken != topology.crew_of(self)) {
    for (const auto& [process, launch_rank, rank] : neighbours) {
      if (rank && rank != dead && topology.crew_of(*rank) == broken) kill(process, SIGKILL);
    }
  }
  const std::optional<ServiceStatus> service = engine.status().service;
  if (const auto own = topology.crew_of(self)) {
    if (own == topology.crew_of(dead) || !is_in_step(crew, engine.back().jobs_done()))
      std::_Exit(EXIT_FAILURE);
    if (const auto failure = engine.close_back()) host.log({Severity::error, failure->message});
  }
  if (service) recover_all(open_files_of(*service), host);
  // Ending the launch kills the ranks that may still be closing files. One lead can tell when none is.
  const bool is_only_lead = service && topology.services.size() == 1;
  const bool is_only_writer = topology.size() == 2 && topology.services.size() == 1;
  if (!is_only_lead && !is_only_writer)
    std::this_thread::sleep_for(topology.is_lead(dead) ? 8s : recovery_time + 5s);
}

}  // namespace sluice::internal::daemon
