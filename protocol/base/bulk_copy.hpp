#pragma once

#include <cstddef>
#include <cstdint>

namespace sluice::internal {

/// Copies like memcpy, but is meant for data that this core will not read again.
void bulk_copy(std::byte* to, const std::byte* from, std::int64_t size_bytes);

}  // namespace sluice::internal
