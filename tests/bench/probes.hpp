#pragma once

#include <mpi.h>

#include <atomic>
#include <string>
#include <thread>
#include <vector>

/// Measurements of this launch's processes, from /proc.
namespace sluice::bench {

/// The launch's other processes on this host that are not among `clients`: the daemon, or an I/O rank.
std::vector<int> server_processes(MPI_Comm clients);
bool is_daemon(int process);
/// Of all the process's threads.
double cpu_seconds(int process);
/// `key` is a line of /proc/PID/status, such as "RssAnon".
double memory_mib(int process, const std::string& key);

/// On a virtual machine, pages that have been free for a second or two cost several times more to use. So
/// this touches the memory that a run will need, and gives it back to the kernel just ahead of the page
/// cache's growth.
class WarmMemory {
 public:
  /// It gives back `start_bytes` at once.
  WarmMemory(std::size_t start_bytes, std::size_t cache_bytes);
  WarmMemory(const WarmMemory&) = delete;
  WarmMemory& operator=(const WarmMemory&) = delete;
  ~WarmMemory();

 private:
  void keep(std::size_t size_bytes);

  char* pages_ = nullptr;
  std::size_t size_bytes_ = 0;
  std::atomic<bool> is_stopped_ = false;
  std::thread thread_;
};

int rank_in(MPI_Comm ranks);
int size_of(MPI_Comm ranks);
void sleep_s(double seconds);
/// It does not spin, which would take a core from whoever is still working.
void sleeping_barrier(MPI_Comm ranks, double poll_s = 2e-4);
/// Returns the largest of each value on any rank.
std::vector<double> slowest(std::vector<double> values, MPI_Comm ranks);
double median(std::vector<double> values);

}  // namespace sluice::bench
