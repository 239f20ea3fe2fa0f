// PnetCDF swaps the bytes of every value that it writes or reads, and has no call that takes them already
// swapped. Its loop moves one value at a time, which is a quarter of a back's work.
//
// The engine exports this equivalent in vector instructions, and the dynamic linker binds PnetCDF's calls to
// it. Where PnetCDF is linked statically or was loaded earlier, it keeps its own loop, with the same results.
#include <pnetcdf.h>

#include "protocol/base/simd.hpp"

// The function is internal to PnetCDF, so it is replaced only in the versions that are known to have it.
#if PNETCDF_VERSION_MAJOR == 1 && PNETCDF_VERSION_MINOR <= 15
extern "C" [[gnu::weak]] void ncmpii_in_swapn(void* values, MPI_Offset count, int value_bytes) {
  if (count > 0 && value_bytes > 1)
    sluice::internal::simd::swap_bytes(static_cast<std::byte*>(values), count, value_bytes);
}
#endif
