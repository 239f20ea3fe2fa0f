// One measurement in one launch, printed as a line of JSON. scripts/bench runs them all.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sluice/sluice.hpp>
#include <thread>

#include "tests/bench/backend.hpp"
#include "tests/bench/probes.hpp"

namespace sluice::bench {
namespace {

using Json = nlohmann::json;

struct Options {
  std::string backend;
  std::string workload;
  std::string mode;
  std::string path;
  bool quick = false;
};

void sleep_s(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

std::vector<double> slowest(std::vector<double> values, MPI_Comm ranks) {
  sleeping_barrier(ranks);
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_MAX, ranks);
  return values;
}

std::unique_ptr<Backend> make_backend(const std::string& name, const Setup& setup) {
  if (setup.workload.name == "mean") return name == "loop" ? make_plain_loop(setup) : make_stream_mean(setup);
  if (name == "memcpy") return make_memcpy(setup);
  if (name == "pwrite") return make_pwrite(setup);
  if (name == "pnetcdf") return make_pnetcdf(setup);
  if (name == "sluice" || name == "sluice-zstd" || name == "sluice-reserve")
    return make_sluice(setup, "auto", name == "sluice-reserve");
  if (name.starts_with("sluice-")) return make_sluice(setup, name.substr(name.find('-') + 1), false);
#ifdef WITH_PARALLELIO
  if (name == "parallelio") return make_parallelio(setup);
#endif
#ifdef WITH_ADIOS2
  if (name == "adios2") return make_adios2(setup);
#endif
  throw std::invalid_argument("the backend '" + name + "' is not built");
}

std::unique_ptr<Reader> make_reader(const std::string& name, const Setup& setup) {
  if (name == "pnetcdf") return make_pnetcdf_reader(setup);
  if (name == "sluice") return make_sluice_reader(setup, "auto");
  if (name.starts_with("sluice-")) return make_sluice_reader(setup, name.substr(name.find('-') + 1));
#ifdef WITH_PARALLELIO
  if (name == "parallelio") return make_parallelio_reader(setup);
#endif
  throw std::invalid_argument("the backend '" + name + "' cannot read");
}

/// The file stays in the page cache.
void write_input(Workload& workload, const Setup& setup) {
  const auto writer = make_pnetcdf(setup);
  for (int step = 0; step < workload.steps; ++step) {
    workload.refill(step);
    writer->hand_over(step);
  }
  writer->close();
}

Json measure(const Options& options, MPI_Comm ranks, int rank, int size) {
  Workload workload(options.workload, options.quick, rank, size);
  const std::vector<int> servers = server_processes(ranks);
  double server_mib = 0;
  const auto sample_servers = [&] {
    double cpu_s = 0;
    for (const int server : rank == 0 ? servers : std::vector<int>{}) {
      server_mib = std::max(server_mib, memory_mib(server, "RssAnon"));
      cpu_s += cpu_seconds(server);
    }
    return cpu_s;
  };

  const Setup setup{workload, ranks, rank, size, options.path};
  const bool reads = options.workload == "read" && options.backend != "memcpy";
  if (reads) write_input(workload, setup);
  double start_s = MPI_Wtime();
  const auto reader = reads ? make_reader(options.backend, setup) : nullptr;
  const auto backend = reads ? nullptr : make_backend(options.backend, setup);
  const double define_s = MPI_Wtime() - start_s;
  // Enough for the file's pages, and for any buffers that grow.
  if (rank == 0 && !options.quick)
    warm_memory(workload.bytes().size() * size * (reads ? 1 : workload.steps) + (std::size_t{640} << 20U));
  forget_peak_memory();
  sleeping_barrier(ranks);
  const double cpu_before_s = sample_servers();
  std::vector<double> stalls_s;
  start_s = MPI_Wtime();
  for (int step = 0; step < workload.steps; ++step) {
    if (!reads && !backend->computes_in_place()) workload.refill(step);
    if (options.mode == "stall") sleep_s(workload.compute_s);
    const double before_s = MPI_Wtime();
    const float* input = reads ? reader->fetch(step) : nullptr;
    const double computing_s = reads ? 0 : backend->hand_over(step);
    stalls_s.push_back(MPI_Wtime() - before_s - computing_s);
    if (reads) workload.consume(step, input);
    sample_servers();
  }
  reads ? reader->close() : backend->close();
  const auto maxima = slowest({MPI_Wtime() - start_s, define_s, memory_mib(getpid(), "VmHWM")}, ranks);
  const double cpu_s = sample_servers() - cpu_before_s;
  stalls_s = slowest(stalls_s, ranks);
  if (rank == 0 && !reads) backend->verify();
  sleeping_barrier(ranks);
  return {{"stall_s", median({stalls_s.begin() + 1, stalls_s.end()})},
          {"first_stall_s", stalls_s.front()},
          {"total_s", maxima[0]},
          {"define_s", maxima[1]},
          {"client_mib", maxima[2]},
          {"server_mib", server_mib},
          {"server_cpu_s", cpu_s}};
}

/// What waiting costs, on two clients. The workload is the transport.
Json measure_idling(const Options& options, MPI_Comm ranks, int rank) {
  const std::vector<int> servers = server_processes(ranks);
  Context context(ranks, "idle", {{"transport", options.workload}});
  const Collection collection = context.define_collection("idle");
  const auto variable = collection.define_variable<float>("small", "time");
  const auto write_frame = [&] {
    collection.begin(options.path);
    variable.put(1.0F);
    collection.commit().wait();
  };
  const double pause_s = options.quick ? 0.3 : 3;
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
  for (int i = 0; i < (options.quick ? 3 : 15); ++i) {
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
Json measure_sharing(const Options& options, MPI_Comm ranks, int rank) {
  Workload workload(options.workload, options.quick, 0, 1);
  const auto backend =
      make_sluice({workload, MPI_COMM_SELF, 0, 1, options.path + std::to_string(rank)}, "auto", false);
  if (rank == 0 && !options.quick) warm_memory(workload.bytes().size() * 2 * workload.steps);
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
Json measure_status(const Options& options, MPI_Comm ranks, int rank) {
  std::vector<double> latencies_s;
  if (rank == 1) {
    Workload workload(options.workload, options.quick, 0, 1);
    const auto backend = make_sluice({workload, MPI_COMM_SELF, 0, 1, options.path}, "auto", false);
    sleeping_barrier(ranks);
    for (int step = 0; step < 3 * workload.steps; ++step) backend->hand_over(step);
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
  return {{"status_s", median(latencies_s)}, {"slowest_status_s", std::ranges::max(latencies_s)}};
}

Json measure_in_mode(const Options& options, MPI_Comm ranks, int rank, int size) {
  if (options.mode == "idle") return measure_idling(options, ranks, rank);
  if (options.mode == "share") return measure_sharing(options, ranks, rank);
  return options.mode == "status" ? measure_status(options, ranks, rank)
                                  : measure(options, ranks, rank, size);
}

void run(const Options& options) {
  std::optional<Runtime> runtime;
  MPI_Comm ranks = MPI_COMM_WORLD;
  if (options.backend.starts_with("sluice")) {
    ranks = runtime.emplace().communicator();
  } else {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, options.backend == "adios2" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
  }
#ifdef WITH_PARALLELIO
  if (options.backend == "parallelio") ranks = start_parallelio();
#endif
  if (ranks != MPI_COMM_NULL) {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(ranks, &rank);
    MPI_Comm_size(ranks, &size);
    const Json result = measure_in_mode(options, ranks, rank, size);
    if (rank == 0) std::cout << "result " + result.dump() + '\n' << std::flush;
  }
  if (!runtime) MPI_Finalize();
}

}  // namespace
}  // namespace sluice::bench

int main(int argc, char** argv) {
  try {
    sluice::bench::Options options;
    CLI::App app("One measurement of Sluice's benchmark.");
    app.add_option("backend", options.backend)->required();
    app.add_option("workload", options.workload)->required();
    app.add_option("mode", options.mode)
        ->check(CLI::IsMember({"stall", "total", "idle", "share", "status"}))
        ->required();
    app.add_option("path", options.path)->required();
    app.add_flag("--quick", options.quick);
    app.set_version_flag("--peers", SLUICE_PEERS, "List the optional backends that are built");
    CLI11_PARSE(app, argc, argv);
    sluice::bench::run(options);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "sluice-bench: " << error.what() << '\n';
    return 1;
  }
}
