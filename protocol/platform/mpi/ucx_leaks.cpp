#include "protocol/platform/mpi/ucx_leaks.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "protocol/platform/mpi/communicator.hpp"
#include "protocol/platform/mpi/launch.hpp"

namespace sluice::internal::mpi {
namespace {

bool is_daemon_rank = false;

bool is_mpich_with_ucx() {
  static const bool is_so = !is_open_mpi && library_version().find("ucx") != std::string::npos;
  return is_so;
}

}  // namespace

void avoid_datatype_leak() {
  if (!is_mpich_with_ucx()) return;
  auto* const end = static_cast<std::byte*>(sbrk(0));
  const std::int64_t low_bits = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(end));
  if (low_bits < gib) return;
  const std::int64_t gap_bytes = 4 * gib - low_bits;
  if (sbrk(gap_bytes) != end) return;
  const std::int64_t unused_bytes = round_down(gap_bytes, sysconf(_SC_PAGESIZE));
  munmap(end + gap_bytes - unused_bytes, unused_bytes);
}

void avoid_datatype_leak_from_the_start() {
  is_daemon_rank = true;
  avoid_datatype_leak();
}

bool should_avoid_datatypes() { return is_mpich_with_ucx() && !is_daemon_rank; }

void empty_unmap_queue() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  static const bool is_needed = is_mpich_with_ucx() && std::getenv("UCX_RCACHE_MAX_UNRELEASED") == nullptr;
  thread_local Time next_time;
  if (!is_needed || now() < next_time) return;
  next_time = now() + std::chrono::milliseconds(100);
  thread_local std::int64_t word = 0;
  const auto self = Communicator::duplicate(MPI_COMM_SELF, std::chrono::minutes(1), "MPI");
  MPI_Win window = MPI_WIN_NULL;
  check(MPI_Win_create(&word, sizeof word, 1, MPI_INFO_NULL, self.handle(), &window), "MPI_Win_create");
  check(MPI_Win_free(&window), "MPI_Win_free");
}

}  // namespace sluice::internal::mpi
