#include "daemon/storage/netcdf4/chunk_encoder.hpp"

#include <algorithm>

#include "daemon/core/files/rounding.hpp"
#include "protocol/base/simd.hpp"
#include "protocol/base/units.hpp"
#include "protocol/base/vectorised.hpp"

namespace sluice::internal::daemon::netcdf4 {
namespace {

/// Puts the first bytes of all values in the first plane, their second bytes in the next, and so on.
template <std::int64_t value_bytes>
struct Shuffle {
  [[gnu::always_inline]] static void run(const std::byte* __restrict from, std::int64_t count,
                                         std::byte* __restrict to, std::int64_t plane_bytes) {
    for (std::int64_t byte = 0; byte < value_bytes; ++byte) {
      for (std::int64_t i = 0; i < count; ++i) to[byte * plane_bytes + i] = from[i * value_bytes + byte];
    }
  }
};

void shuffle(std::span<const std::byte> values, std::int64_t value_bytes, Bytes& out) {
  if (value_bytes == simd::column_planes && values.size() == out.size())
    return simd::split_columns(out.data(), values.data(), std::ssize(values) / value_bytes, 1);
  const auto run = [&]<class Loop>(Loop) {
    run_vectorised<Loop>(values.data(), std::ssize(values) / value_bytes, out.data(),
                         std::ssize(out) / value_bytes);
  };
  switch (value_bytes) {
    case 2: return run(Shuffle<2>());
    case 4: return run(Shuffle<4>());
    case 8: return run(Shuffle<8>());
    default: std::ranges::copy(values, out.begin());
  }
}

/// The first dimension along which a chunk has more than one index, or else the last.
std::size_t first_long_axis(const ChunkFormat& format) {
  return std::find_if(format.shape.begin(), format.shape.end() - 1,
                      [](std::int64_t each) { return each > 1; }) -
         format.shape.begin();
}

bool matches_chunk_after(std::size_t axis, const Hyperslab& box, const ChunkFormat& format) {
  for (std::size_t d = axis + 1; d < format.shape.size(); ++d) {
    if (box.start[d] % format.shape[d] != 0 || box.count[d] != format.shape[d]) return false;
  }
  return true;
}

}  // namespace

std::vector<Hyperslab> cut_at_chunks(const Hyperslab& box, const ChunkFormat& format) {
  if (format.compression == Compression::none) return {box};
  const std::size_t axis = first_long_axis(format);
  if (!matches_chunk_after(axis, box, format)) return {box};
  const std::int64_t end = box.start[axis] + box.count[axis];
  std::vector<Hyperslab> pieces;
  for (std::int64_t done = 0; done < box.elements(); done += pieces.back().elements()) {
    Hyperslab piece = box.boxes({done, 1}).front();
    const std::int64_t start = piece.start[axis];
    std::ranges::copy(std::span(box.count).subspan(axis), std::span(piece.count).subspan(axis).begin());
    piece.count[axis] = std::min(end, round_up(start + 1, format.shape[axis])) - start;
    pieces.push_back(std::move(piece));
  }
  return pieces;
}

bool is_whole_chunk(const Hyperslab& box, const ChunkFormat& format, std::span<const Dimension> dimensions) {
  if (format.compression == Compression::none) return false;
  const std::size_t axis = first_long_axis(format);
  const auto is_one = [](std::int64_t count) { return count == 1; };
  const bool ends_variable = box.start[axis] + box.count[axis] == dimensions[axis].length;
  return std::ranges::all_of(std::span(box.count).first(axis), is_one) &&
         matches_chunk_after(axis, box, format) && box.start[axis] % format.shape[axis] == 0 &&
         (box.count[axis] == format.shape[axis] || (box.count[axis] < format.shape[axis] && ends_variable));
}

std::span<const std::byte> ChunkEncoder::round(const Variable& variable, int significant_digits,
                                               std::span<const std::byte> values) {
  rounded_.resize(std::max(rounded_.size(), values.size()));
  round_values(variable, significant_digits, values.data(), std::ssize(values) / size_of(variable.type),
               rounded_.data());
  return std::span(rounded_).first(values.size());
}

std::span<const std::byte> ChunkEncoder::encode(const ChunkFormat& format, std::span<const std::byte> values,
                                                std::int64_t value_bytes) {
  plain_.resize(Hyperslab{{}, format.shape}.elements() * value_bytes);
  if (values.size() < plain_.size()) std::ranges::fill(plain_, std::byte{});
  shuffle(values, format.shuffles ? value_bytes : 1, plain_);
  const std::size_t size =
      format.compression == Compression::deflate ? deflate(format.level) : zstd(format.level);
  if (size == 0) throw Error(Code::io, "compressing a chunk failed");
  return std::span(compressed_).first(size);
}

std::size_t ChunkEncoder::deflate(int level) {
  if (!deflater_ || level != deflater_level_) deflater_.reset(libdeflate_alloc_compressor(level));
  deflater_level_ = level;
  if (!deflater_) return 0;
  compressed_.resize(libdeflate_zlib_compress_bound(deflater_.get(), plain_.size()));
  return libdeflate_zlib_compress(deflater_.get(), plain_.data(), plain_.size(), compressed_.data(),
                                  compressed_.size());
}

std::size_t ChunkEncoder::zstd(int level) {
  if (!zstd_) zstd_.reset(ZSTD_createCCtx());
  if (!zstd_) return 0;
  compressed_.resize(ZSTD_compressBound(plain_.size()));
  const std::size_t size = ZSTD_compressCCtx(zstd_.get(), compressed_.data(), compressed_.size(),
                                             plain_.data(), plain_.size(), level);
  return ZSTD_isError(size) != 0 ? 0 : size;
}

}  // namespace sluice::internal::daemon::netcdf4
