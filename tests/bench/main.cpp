// The measurements of one launch, printed as lines of JSON. scripts/bench makes all the launches.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sluice/sluice.hpp>

#include "tests/bench/backend.hpp"
#include "tests/bench/comparison.hpp"
#include "tests/bench/probes.hpp"

namespace sluice::bench {
namespace {

using Json = nlohmann::json;

/// What waiting costs, on two clients. The workload is the transport.
Json measure_idling(const Comparison& options, MPI_Comm ranks, int rank) {
  const std::vector<int> servers = server_processes(ranks);
  Context context(ranks, "idle", {{"transport", options.workload}});
  const Collection collection = context.define_collection("idle");
  const auto variable = collection.define_variable<float>("small", "time");
  const auto write_frame = [&] {
    collection.begin(options.path);
    variable.put(1.0F);
    collection.commit().wait();
  };
  const double pause_s = options.quick ? 0.3 : 2;
  const auto core_share = [&](const std::vector<int>& processes, const auto& activity) {
    std::vector<double> before_s(processes.size());
    std::ranges::transform(processes, before_s.begin(), cpu_seconds);
    const double start_s = MPI_Wtime();
    activity();
    double most_s = 0;
    for (std::size_t i = 0; i < processes.size(); ++i)
      most_s = std::max(most_s, cpu_seconds(processes[i]) - before_s[i]);
    return most_s / (MPI_Wtime() - start_s);
  };
  write_frame();
  Json result;
  result["idle_daemon_core"] = core_share(servers, [&] { sleep_s(pause_s); });
  write_frame();
  result["idle_client_core"] = core_share({getpid()}, [&] { sleep_s(pause_s); });
  if (rank == 1) sleep_s(pause_s);
  result["waiting_client_core"] = core_share({getpid()}, write_frame);
  std::vector<double> latencies_s;
  for (int i = 0; i < (options.quick ? 3 : 9); ++i) {
    sleep_s(pause_s / 10);
    sleeping_barrier(ranks);
    const double start_s = MPI_Wtime();
    write_frame();
    latencies_s.push_back(MPI_Wtime() - start_s);
  }
  result["ticket_s"] = median(latencies_s);
  context.disconnect();
  return result;
}

/// Two equal jobs, each of one rank and with a context of its own, write as fast as they can.
Json measure_sharing(const Comparison& options, MPI_Comm ranks, int rank) {
  Workload workload(options.workload, options.quick, 0, 1);
  const auto backend =
      make_sluice({workload, MPI_COMM_SELF, 0, 1, options.path + std::to_string(rank)}, "auto");
  sleeping_barrier(ranks);
  const double start_s = MPI_Wtime();
  for (int step = 0; step < workload.steps; ++step) {
    workload.refill(step);
    backend->hand_over(step);
  }
  backend->close();
  const double total_s = MPI_Wtime() - start_s;
  const auto extremes = slowest({-total_s, total_s}, ranks);
  backend->verify();
  return {{"sooner_s", -extremes[0]}, {"later_s", extremes[1]}};
}

/// How long `sluice status` takes from start to end, while another rank keeps the daemon writing.
Json measure_status(const Comparison& options, MPI_Comm ranks, int rank) {
  std::vector<double> latencies_s;
  if (rank == 1) {
    Workload workload(options.workload, options.quick, 0, 1);
    const auto backend = make_sluice({workload, MPI_COMM_SELF, 0, 1, options.path}, "auto");
    sleeping_barrier(ranks);
    for (int step = 0; step < workload.steps; ++step) backend->hand_over(step);
    backend->close();
    return {};
  }
  sleeping_barrier(ranks);
  const std::string command = "sluice status --json >/dev/null";
  for (int i = 0; i < (options.quick ? 1 : 15); ++i) {
    const double start_s = MPI_Wtime();
    // NOLINTNEXTLINE(concurrency-mt-unsafe,bugprone-command-processor)
    if (std::system(command.c_str()) != 0) throw std::runtime_error("sluice status failed");
    latencies_s.push_back(MPI_Wtime() - start_s);
  }
  return {{"status_s", median(latencies_s)}};
}

void run(const std::string& mode, const Comparison& options) {
  const Runtime runtime;
  MPI_Comm ranks = runtime.communicator();
  if (mode == "compare") return compare(options, ranks);
  const auto measure = mode == "idle" ? measure_idling : (mode == "share" ? measure_sharing : measure_status);
  const Json result = measure(options, ranks, rank_in(ranks));
  if (rank_in(ranks) == 0) std::cout << "result " + result.dump() + '\n' << std::flush;
}

}  // namespace
}  // namespace sluice::bench

int main(int argc, char** argv) {
  try {
    std::string mode;
    sluice::bench::Comparison options;
    CLI::App app("One launch of Sluice's benchmark.");
    app.add_option("mode", mode)->check(CLI::IsMember({"compare", "idle", "share", "status"}))->required();
    app.add_option("workload", options.workload)->required();
    app.add_option("path", options.path)->required();
    app.add_option("backends", options.backends);
    app.add_option("--total-only", options.total_only);
    app.add_option("--repeats", options.repeats);
    app.add_flag("--quick", options.quick);
    app.set_version_flag("--peers", SLUICE_PEERS, "List the optional backends that are built");
    CLI11_PARSE(app, argc, argv);
    sluice::bench::run(mode, options);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "sluice-bench: " << error.what() << '\n';
    return 1;
  }
}
