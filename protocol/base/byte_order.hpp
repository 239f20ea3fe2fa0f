#pragma once

#include <cstdint>

namespace sluice::internal {

/// Whether each value's bytes are in this processor's order, or reversed. CDF files are big-endian, so most
/// processors must reverse them.
enum class ByteOrder : std::uint8_t { host, swapped };

}  // namespace sluice::internal
