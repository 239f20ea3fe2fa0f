#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "protocol/base/byte_order.hpp"

/// Loops in vector instructions, which Highway chooses for the processor at run time. No pointer needs to be
/// aligned.
namespace sluice::internal::simd {

/// Copies with streaming stores, which do not read their target first and leave the caches as they are. It
/// advances through `pages` memory pages side by side. Some processors are fastest with one, and others with
/// several.
void stream(std::byte* to, const std::byte* from, std::int64_t size_bytes, std::int64_t pages);

/// Rounds doubles to floats. Returns false if a value is larger than any finite float, and the results are
/// then unspecified.
bool narrow(std::byte* floats, const std::byte* doubles, std::int64_t count);

/// Copies values, and reverses the bytes of each. `to` may equal `from`, but they must not overlap otherwise.
void copy_swapped(std::byte* to, const std::byte* from, std::int64_t count, std::int64_t value_bytes);

/// The number of planes that the next two functions move together. A *column* is one cell's values in these
/// planes, side by side. Values have 4 or 8 bytes.
inline constexpr std::int64_t column_planes = 4;
/// Reads consecutive `planes` that have one value for each entry of `cells`, and stores the column of each
/// entry at that index of `columns`. Negative entries are skipped.
void scatter_columns(std::byte* columns, const std::byte* planes, std::span<const std::int32_t> cells,
                     std::int64_t value_bytes, ByteOrder order);
/// Turns the columns of `cells` cells back into consecutive planes. It also takes values of 1 byte.
void split_columns(std::byte* planes, const std::byte* columns, std::int64_t cells, std::int64_t value_bytes);

}  // namespace sluice::internal::simd
