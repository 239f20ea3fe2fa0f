#include "protocol/model/hyperslab.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "protocol/base/error.hpp"
#include "protocol/text/notation.hpp"

namespace sluice::internal {
namespace {

bool lies_within(std::int64_t start, std::int64_t count, std::int64_t length) {
  return start >= 0 && count >= 1 && count <= length - start;
}

bool intersect(const Hyperslab& one, const Hyperslab& other) {
  for (std::size_t d = 0; d < one.start.size(); ++d) {
    if (one.start[d] >= other.start[d] + other.count[d] || other.start[d] >= one.start[d] + one.count[d])
      return false;
  }
  return true;
}

}  // namespace

Hyperslab Hyperslab::of(std::span<const Dimension> shape, std::span<const Selection> selections) {
  Hyperslab part{std::vector<std::int64_t>(shape.size()), {}};
  for (const Dimension& dimension : shape) part.count.push_back(dimension.length);
  for (const auto& [name, start, count] : selections) {
    const auto found = std::ranges::find(shape, name, &Dimension::name);
    if (found == shape.end()) {
      throw Error(Code::invalid, "the hyperslab names ", quote(name), ", which is not among the dimensions ",
                  describe(shape));
    }
    if (!lies_within(start, count, found->length)) {
      throw Error(Code::invalid, "the hyperslab has start ", index_text(start), " and count ", count,
                  " along ", quote(name), ", which is empty or outside its length of ", found->length);
    }
    part.start[found - shape.begin()] = start;
    part.count[found - shape.begin()] = count;
  }
  return part;
}

std::int64_t Hyperslab::elements() const {
  return std::reduce(count.begin(), count.end(), std::int64_t{1}, std::multiplies());
}

bool Hyperslab::fits(std::span<const Dimension> shape) const {
  if (start.size() != shape.size() || count.size() != shape.size()) return false;
  for (std::size_t d = 0; d < shape.size(); ++d) {
    if (!lies_within(start[d], count[d], shape[d].length)) return false;
  }
  return true;
}

std::vector<Hyperslab> Hyperslab::boxes(Range range) const {
  std::vector<Hyperslab> result;
  for (std::int64_t at = range.first; at < range.end();) {
    Hyperslab& box = result.emplace_back(Hyperslab{start, std::vector<std::int64_t>(count.size(), 1)});
    // Starting from the fastest dimension, the box grows along a dimension only if it spans all the faster
    // ones.
    bool grows = true;
    std::int64_t size = 1;
    std::int64_t rest = at;
    for (std::size_t d = count.size(); d-- > 0; rest /= count[d]) {
      box.start[d] += rest % count[d];
      if (!grows) continue;
      box.count[d] = std::min(count[d] - rest % count[d], (range.end() - at) / size);
      size *= box.count[d];
      grows = box.count[d] == count[d];
    }
    at += size;
  }
  return result;
}

std::vector<Range> Hyperslab::rows(std::span<const Dimension> shape) const {
  const std::int64_t length = count.empty() ? 1 : count.back();
  std::vector<Range> result(elements() / length, {0, length});
  for (std::int64_t row = 0; row < std::ssize(result); ++row) {
    std::int64_t stride = 1;
    std::int64_t rest = row * length;
    for (std::size_t d = count.size(); d-- > 0; rest /= count[d]) {
      result[row].first += (start[d] + rest % count[d]) * stride;
      stride *= shape[d].length;
    }
  }
  return result;
}

void subtract(std::vector<Hyperslab>& rest, const Hyperslab& part) {
  for (Hyperslab& box : std::exchange(rest, {})) {
    if (!intersect(box, part)) {
      rest.push_back(std::move(box));
      continue;
    }
    // Along each dimension in turn, what lies below and above `part` is split off and kept.
    for (std::size_t d = 0; d < box.start.size(); ++d) {
      const std::int64_t end = box.start[d] + box.count[d];
      const std::int64_t low = std::max(box.start[d], part.start[d]);
      const std::int64_t high = std::min(end, part.start[d] + part.count[d]);
      for (const auto& [first, last] : {std::pair(box.start[d], low), std::pair(high, end)}) {
        if (first == last) continue;
        rest.push_back(box);
        rest.back().start[d] = first;
        rest.back().count[d] = last - first;
      }
      box.start[d] = low;
      box.count[d] = high - low;
    }
  }
}

Variable narrowed(const Variable& variable, const Hyperslab& part) {
  Variable result{variable.name,   variable.type,         variable.dimensions,
                  variable.layout, variable.layout_first, variable.layout_end};
  const std::size_t first = variable.has_records() ? 1 : 0;
  for (std::size_t d = 0; d < part.count.size(); ++d) result.dimensions[first + d].length = part.count[d];
  return result;
}

}  // namespace sluice::internal
