#pragma once

#include <libdeflate.h>
#include <zstd.h>

#include <functional>
#include <memory>

#include "protocol/model/file_options.hpp"
#include "protocol/model/hyperslab.hpp"

namespace sluice::internal::daemon::netcdf4 {

/// How a variable's chunks are stored. `compression` is `none` unless Sluice can make them ready itself.
struct ChunkFormat {
  Compression compression = Compression::none;
  std::int32_t level = 0;
  bool shuffles = false;
  std::vector<std::int64_t> shape{};
};

/// Cuts `box` at the edges of the chunks, if that gives pieces that follow one another in its values.
/// Otherwise it returns `box` alone.
std::vector<Hyperslab> cut_at_chunks(const Hyperslab& box, const ChunkFormat& format);
/// Whether the values of `box` are the start of one chunk, and the rest of that chunk lies outside the
/// variable.
bool is_whole_chunk(const Hyperslab& box, const ChunkFormat& format, std::span<const Dimension> dimensions);

/// Does what HDF5's filters would do to a chunk, but faster, and on any rank.
class ChunkEncoder {
 public:
  /// Returns the rounded values. They are valid until the next call of this function.
  std::span<const std::byte> round(const Variable& variable, int significant_digits,
                                   std::span<const std::byte> values);
  /// The result is valid until the next call.
  std::span<const std::byte> encode(const ChunkFormat& format, std::span<const std::byte> values,
                                    std::int64_t value_bytes);

 private:
  std::size_t deflate(int level);
  std::size_t zstd(int level);

  Bytes rounded_;
  Bytes plain_;
  Bytes compressed_;
  std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> deflater_{
      nullptr, libdeflate_free_compressor};
  int deflater_level_ = 0;
  std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> zstd_{nullptr, ZSTD_freeCCtx};
};

}  // namespace sluice::internal::daemon::netcdf4
