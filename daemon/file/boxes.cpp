#include "daemon/file/boxes.hpp"

#include <algorithm>

namespace sluice::daemon {

std::vector<Box> boxes_of(const Variable& variable, std::int64_t record, Range range) {
  const auto& dimensions = variable.dimensions;
  const std::size_t first_fixed = variable.has_records() ? 1 : 0;
  std::vector<Box> boxes;
  for (std::int64_t at = range.first; at < range.end(); at += boxes.back().elements) {
    Box box{std::vector<std::int64_t>(dimensions.size(), record),
            std::vector<std::int64_t>(dimensions.size(), 1)};
    // From the fastest dimension outwards, the box grows for as long as it has spanned all the faster ones.
    bool grows = true;
    std::int64_t rest = at;
    for (std::size_t d = dimensions.size(); d-- > first_fixed; rest /= dimensions[d].length) {
      box.start[d] = rest % dimensions[d].length;
      if (!grows) continue;
      box.count[d] = std::min(dimensions[d].length - box.start[d], (range.end() - at) / box.elements);
      box.elements *= box.count[d];
      grows = box.count[d] == dimensions[d].length;
    }
    boxes.push_back(std::move(box));
  }
  return boxes;
}

}  // namespace sluice::daemon
