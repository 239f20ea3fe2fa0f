#include "daemon/storage/netcdf4/zstd_filter.hpp"

#include <hdf5.h>
#include <zstd.h>

#include <utility>

#include "protocol/base/error.hpp"

namespace sluice::internal::daemon::netcdf4 {
namespace {

constexpr std::size_t largest_chunk_bytes = 0xffff'ffff;  // This is HDF5's own limit.

/// Compresses `*chunk` into one Zstandard frame, or decompresses it. Returns the new size, or 0 on failure.
std::size_t filter(unsigned flags, std::size_t parameter_count, const unsigned* parameters,
                   std::size_t size_bytes, std::size_t* capacity_bytes, void** chunk) {
  const bool unpacks = (flags & H5Z_FLAG_REVERSE) != 0;
  const std::size_t room_bytes =
      unpacks ? ZSTD_getFrameContentSize(*chunk, size_bytes) : ZSTD_compressBound(size_bytes);
  void* result = room_bytes > largest_chunk_bytes ? nullptr : H5allocate_memory(room_bytes, false);
  if (result == nullptr) return 0;
  const int level = parameter_count > 0 ? static_cast<int>(parameters[0]) : ZSTD_CLEVEL_DEFAULT;
  const std::size_t result_bytes = unpacks ? ZSTD_decompress(result, room_bytes, *chunk, size_bytes)
                                           : ZSTD_compress(result, room_bytes, *chunk, size_bytes, level);
  if (ZSTD_isError(result_bytes) != 0) {
    H5free_memory(result);
    return 0;
  }
  H5free_memory(std::exchange(*chunk, result));
  *capacity_bytes = room_bytes;
  return result_bytes;
}

}  // namespace

void register_zstd_filter() {
  const H5Z_class2_t description{.version = H5Z_CLASS_T_VERS,
                                 .id = zstd_filter,
                                 .encoder_present = 1,
                                 .decoder_present = 1,
                                 .name = "zstd",
                                 .filter = filter};
  if (H5Zregister(&description) < 0) throw Error(Code::io, "HDF5 refused the zstd filter");
}

}  // namespace sluice::internal::daemon::netcdf4
