// PnetCDF swaps the bytes of every value that it writes or reads, one value at a time, and has no call that
// takes them already swapped. That would cost a back a second pass over all its data.
//
// So the engine exports a replacement for PnetCDF's function, and the dynamic linker binds PnetCDF's calls to
// it. It uses vector instructions, and can be told to do nothing. Where PnetCDF is linked statically or was
// loaded earlier, it keeps its own function, and gets its values in the host's order.
#include "daemon/storage/pnetcdf/pnetcdf_swap.hpp"

#include <pnetcdf.h>

#include <atomic>

#include "protocol/base/simd.hpp"

namespace sluice::internal::daemon::pnetcdf {
namespace {

std::atomic<bool> is_replaced = false;
thread_local std::int64_t* skipped_bytes = nullptr;

}  // namespace

bool SkippedSwaps::is_possible() { return is_replaced; }
SkippedSwaps::SkippedSwaps() { skipped_bytes = &size_bytes_; }
SkippedSwaps::~SkippedSwaps() { skipped_bytes = nullptr; }

// The function is internal to PnetCDF, so it is replaced only in the versions that are known to have it.
#if PNETCDF_VERSION_MAJOR == 1 && PNETCDF_VERSION_MINOR <= 15
extern "C" [[gnu::weak]] void ncmpii_in_swapn(void* values, MPI_Offset count, int value_bytes) {
  if (count <= 0 || value_bytes <= 1) return;
  is_replaced.store(true, std::memory_order_relaxed);
  if (skipped_bytes != nullptr) {
    *skipped_bytes += count * value_bytes;
  } else {
    simd::copy_swapped(static_cast<std::byte*>(values), static_cast<std::byte*>(values), count, value_bytes);
  }
}
#endif

}  // namespace sluice::internal::daemon::pnetcdf
