#pragma once

#include <mpi.h>

#include <string>
#include <vector>

/// Measurements of this launch's processes, from /proc.
namespace sluice::bench {

/// The launch's other processes on this host that are not among `clients`: the daemon, or an I/O rank.
std::vector<int> server_processes(MPI_Comm clients);
/// Of all the process's threads.
double cpu_seconds(int process);
/// `key` is a line of /proc/PID/status, such as "RssAnon".
double memory_mib(int process, const std::string& key);
void forget_peak_memory();

/// On a virtual machine, pages that have been free for a while cost several times more to use.
void warm_memory(std::size_t size_bytes);
/// Without spinning, which would take a core from whoever is still working.
void sleeping_barrier(MPI_Comm ranks);

}  // namespace sluice::bench
