#pragma once

#include "protocol/cell_map.hpp"

namespace sluice::daemon {
using namespace protocol;

/// A rectangular part of a variable, as netCDF's calls take it.
struct Box {
  std::vector<std::int64_t> start;
  std::vector<std::int64_t> count;
  std::int64_t elements = 1;
};

/// The boxes, in order, that make up consecutive elements of one record: two for each dimension at most.
std::vector<Box> boxes_of(const Variable& variable, std::int64_t record, Range range);

}  // namespace sluice::daemon
