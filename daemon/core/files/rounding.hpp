#pragma once

#include "protocol/model/schema.hpp"

namespace sluice::internal::daemon {
/// Rounds the values of a float or double variable so that they compress better. It uses the Granular
/// BitRound method: each value goes to the nearest multiple of the largest power of two that is no more than
/// one unit of its last significant decimal digit.
///
/// A value stays as it is if it is missing, infinite or subnormal, or if it would become missing or infinite.
void round_values(const Variable& variable, int significant_digits, const std::byte* values,
                  std::int64_t count, std::byte* out);

}  // namespace sluice::internal::daemon
