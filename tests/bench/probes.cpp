#include "tests/bench/probes.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

namespace sluice::bench {
namespace {

std::filesystem::path proc(int process) { return "/proc/" + std::to_string(process); }

double kib_in(const std::filesystem::path& path, const std::string& key) {
  std::ifstream file(path);
  double size_kib = 0;
  for (std::string word; size_kib == 0 && file >> word;) {
    if (word == key + ':') file >> size_kib;
  }
  return size_kib;
}

}  // namespace

std::vector<int> server_processes(MPI_Comm clients) {
  std::vector<int> ours(size_of(clients));
  const int self = getpid();
  MPI_Allgather(&self, 1, MPI_INT, ours.data(), 1, MPI_INT, clients);
  std::vector<int> servers;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const int process =
        std::atoi(entry.path().filename().c_str());  // NOLINT(*-unchecked-string-to-number-conversion):
                                                     // 0 is no process.
    std::ifstream status(entry.path() / "status");
    int parent = 0;
    for (std::string key; process > 0 && parent == 0 && status >> key;) {
      if (key == "PPid:") status >> parent;
    }
    if (parent == getppid() && std::ranges::find(ours, process) == ours.end()) servers.push_back(process);
  }
  return servers;
}

bool is_daemon(int process) { return read_symlink(proc(process) / "exe").filename() == "sluice"; }

double cpu_seconds(int process) {
  double nanoseconds = 0;
  std::error_code ignored;
  for (const auto& thread : std::filesystem::directory_iterator(proc(process) / "task", ignored)) {
    double own = 0;
    std::ifstream(thread.path() / "schedstat") >> own;
    nanoseconds += own;
  }
  return nanoseconds / 1e9;
}

double memory_mib(int process, const std::string& key) {
  return kib_in(proc(process) / "status", key) / 1024;
}

WarmMemory::WarmMemory(std::size_t start_bytes, std::size_t cache_bytes) {
  const std::size_t size_bytes = start_bytes + cache_bytes;
  void* pages = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return;
  pages_ = static_cast<char*>(pages);
  size_bytes_ = size_bytes;
  madvise(pages, size_bytes, MADV_HUGEPAGE);
  for (std::size_t at = 0; at < size_bytes; at += 4096) static_cast<volatile char*>(pages)[at] = 1;
  keep(cache_bytes);
  thread_ = std::thread([this, cache_bytes, before_kib = kib_in("/proc/meminfo", "Cached")] {
    for (; !is_stopped_ && size_bytes_ > 0; sleep_s(0.01)) {
      const double wanted_bytes = 1024 * std::max(0.0, kib_in("/proc/meminfo", "Cached") - before_kib) + 64e6;
      keep(cache_bytes - std::min(cache_bytes, static_cast<std::size_t>(wanted_bytes)));
    }
  });
}

WarmMemory::~WarmMemory() {
  is_stopped_ = true;
  if (thread_.joinable()) thread_.join();
  keep(0);
}

void WarmMemory::keep(std::size_t size_bytes) {
  constexpr std::size_t huge_page_bytes = std::size_t{2} << 20U;
  const std::size_t kept = size_bytes / huge_page_bytes * huge_page_bytes;
  if (kept >= size_bytes_) return;
  munmap(pages_ + kept, size_bytes_ - kept);
  size_bytes_ = kept;
}

int rank_in(MPI_Comm ranks) {
  int rank = 0;
  MPI_Comm_rank(ranks, &rank);
  return rank;
}

int size_of(MPI_Comm ranks) {
  int size = 0;
  MPI_Comm_size(ranks, &size);
  return size;
}

void sleep_s(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

void sleeping_barrier(MPI_Comm ranks, double poll_s) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(ranks, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;)
    sleep_s(poll_s);
}

std::vector<double> slowest(std::vector<double> values, MPI_Comm ranks) {
  sleeping_barrier(ranks);
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_MAX, ranks);
  return values;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace sluice::bench
