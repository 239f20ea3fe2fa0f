#include "tests/bench/comparison.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>
#include <optional>

#include "tests/bench/backend.hpp"
#include "tests/bench/probes.hpp"

namespace sluice::bench {
namespace {

std::string transport_of(const std::string& backend) {
  const std::string suffix = backend.substr(backend.find('-') + 1);
  return suffix == "push" || suffix == "pull" || suffix == "tcp" ? suffix : "auto";
}

std::unique_ptr<Backend> make_backend(const std::string& name, const Setup& setup) {
  if (setup.workload.name == "mean") return name == "loop" ? make_plain_loop(setup) : make_stream_mean(setup);
  if (name == "memcpy") return make_memcpy(setup);
  if (name == "pwrite") return make_pwrite(setup);
  if (name == "pnetcdf") return make_pnetcdf(setup);
  if (name.starts_with("sluice"))
    return make_sluice(setup, transport_of(name), name.substr(name.find('-') + 1));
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
  if (name.starts_with("sluice")) return make_sluice_reader(setup, transport_of(name));
#ifdef WITH_PARALLELIO
  if (name == "parallelio") return make_parallelio_reader(setup);
#endif
  throw std::invalid_argument("the backend '" + name + "' cannot read");
}

class Runner {
 public:
  Runner(const Comparison& comparison, MPI_Comm clients, MPI_Comm with_io_rank)
      : workload_(comparison.workload, comparison.quick, rank_in(clients), size_of(clients)),
        all_steps_(workload_.steps),
        setup_{workload_, clients, rank_in(clients), size_of(clients), comparison.path, with_io_rank},
        other_processes_(server_processes(clients)) {
    if (workload_.name != "read") return;
    // The file stays in the page cache.
    const auto writer = make_pnetcdf(setup_);
    for (int step = 0; step < workload_.steps; ++step) {
      workload_.refill(step);
      writer->hand_over(step);
    }
    writer->close();
  }

  /// Runs each backend once. The runs at full speed follow each other closely, so that they share the same
  /// conditions, and the same memory.
  std::vector<nlohmann::json> measure(const Comparison& comparison, bool verifies) {
    const std::vector<std::string>& backends = comparison.backends;
    std::vector<nlohmann::json> results;
    for (const std::string& name : backends) {
      const bool has_total = !is_stall_floor(name) && name != "sluice-reserve" && workload_.name != "mean";
      results.push_back(has_total ? run(name, all_steps_, 0, verifies) : nlohmann::json());
    }
    for (std::size_t i = 0; i < backends.size(); ++i) {
      const std::string& name = backends[i];
      if (name == "pwrite" || name == "pnetcdf") continue;  // They do all their work inside the call.
      if (std::ranges::count(comparison.total_only, name) > 0) {
        for (const char* key : {"stall_s", "first_stall_s"}) results[i].erase(key);
        continue;
      }
      const double compute_s =
          is_stall_floor(name) ? std::min(workload_.compute_s, 0.05) : workload_.compute_s;
      nlohmann::json paced = run(name, workload_.stall_steps, compute_s, verifies && results[i].is_null());
      paced.erase("total_s");
      if (results[i].is_null()) results[i] = paced;
      for (const char* key : {"stall_s", "first_stall_s"}) results[i][key] = paced[key];
    }
    return results;
  }

 private:
  static bool is_stall_floor(const std::string& name) { return name == "memcpy" || name == "loop"; }

  nlohmann::json run(const std::string& name, int steps, double compute_s, bool verifies) {
    workload_.steps = steps;
    servers_ = other_processes_;
    std::erase_if(servers_, [&](int process) {
      return is_daemon(process) ? !name.starts_with("sluice") : name != "parallelio";
    });
    const bool reads = workload_.name == "read" && name != "memcpy";
    const std::size_t step_bytes = workload_.bytes().size() * setup_.size;
    const std::size_t file_bytes =
        reads || is_stall_floor(name) || workload_.name == "mean" ? 0 : step_bytes * steps;
    const std::size_t buffer_bytes =
        reads || compute_s > 0 || name == "pwrite" || name == "pnetcdf"
            ? 0
            : std::min(step_bytes * steps, (std::size_t{512} << 20U) * setup_.size) - step_bytes;
    const std::size_t start_bytes = (reads ? 4 : 1) * step_bytes;  // It is for a backend's own arrays.
    std::optional<WarmMemory> warm;
    if (setup_.rank == 0 && !workload_.is_quick) warm.emplace(start_bytes, file_bytes + buffer_bytes);
    sleeping_barrier(setup_.ranks);
    double start_s = MPI_Wtime();
    const auto reader = reads ? make_reader(name, setup_) : nullptr;
    const auto backend = reads ? nullptr : make_backend(name, setup_);
    const double define_s = MPI_Wtime() - start_s;

    sleeping_barrier(setup_.ranks);
    const double cpu_before_s = server_cpu_s();
    std::vector<double> stalls_s;
    start_s = MPI_Wtime();
    for (int step = 0; step < steps; ++step) {
      if (!reads && !backend->computes_in_place()) workload_.refill(step);
      sleep_s(compute_s);
      const double before_s = MPI_Wtime();
      const float* input = reads ? reader->fetch(step) : nullptr;
      const double computing_s = reads ? 0 : backend->hand_over(step);
      stalls_s.push_back(MPI_Wtime() - before_s - computing_s);
      if (reads) workload_.consume(step, input);
    }
    const double server_mib = largest_server_mib();
    reads ? reader->close() : backend->close();
    const double total_s = MPI_Wtime() - start_s;
    warm.reset();
    const auto maxima = slowest({total_s, define_s, memory_mib(getpid(), "VmRSS")}, setup_.ranks);
    const double cpu_s = server_cpu_s() - cpu_before_s;
    stalls_s = slowest(stalls_s, setup_.ranks);

    if (setup_.rank == 0 && !reads && verifies) backend->verify();
    if (setup_.rank == 0 && workload_.name != "read") std::filesystem::remove_all(setup_.path);
    sleeping_barrier(setup_.ranks);
    return {{"backend", name},
            {"stall_s", median({stalls_s.begin() + 1, stalls_s.end()})},
            {"first_stall_s", stalls_s.front()},
            {"total_s", maxima[0]},
            {"define_s", maxima[1]},
            {"client_mib", maxima[2]},
            {"server_mib", server_mib},
            {"server_cpu_s", cpu_s}};
  }

  [[nodiscard]] double server_cpu_s() const {
    double sum_s = 0;
    for (const int server : servers_) sum_s += cpu_seconds(server);
    return sum_s;
  }
  [[nodiscard]] double largest_server_mib() const {
    double size_mib = 0;
    for (const int server : servers_) size_mib = std::max(size_mib, memory_mib(server, "RssAnon"));
    return size_mib;
  }

  Workload workload_;
  int all_steps_;
  Setup setup_;
  std::vector<int> other_processes_;
  std::vector<int> servers_;  ///< Those that may work for the current backend.
};

}  // namespace

void compare(const Comparison& comparison, MPI_Comm ranks) {
  const bool has_io_rank = std::ranges::count(comparison.backends, "parallelio") > 0;
  const bool is_io_rank = has_io_rank && rank_in(ranks) == 0;
  MPI_Comm clients = MPI_COMM_NULL;
  MPI_Comm_split(ranks, is_io_rank ? 1 : 0, 0, &clients);
#ifdef WITH_PARALLELIO
  // Each repeat has one run for the stall and one for the total.
  if (is_io_rank) return serve_parallelio(ranks, 2 * comparison.repeats);
#endif
  Runner runner(comparison, clients, ranks);
  for (int repeat = 0; repeat < comparison.repeats; ++repeat) {
    for (const nlohmann::json& result : runner.measure(comparison, repeat == 0)) {
      if (rank_in(clients) == 0) std::cout << "result " + result.dump() + '\n' << std::flush;
    }
  }
}

}  // namespace sluice::bench
