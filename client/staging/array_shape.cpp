#include "client/staging/array_shape.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "protocol/base/error.hpp"
#include "protocol/text/notation.hpp"

namespace sluice::internal::client {

std::int64_t count_elements(Lengths lengths) {
  std::int64_t count = 1;
  for (const std::int64_t length : lengths) {
    if (length < 0) return length;
    if (__builtin_mul_overflow(count, length, &count)) count = std::numeric_limits<std::int64_t>::max();
  }
  return count;
}

void ArrayShape::add_block(std::vector<Dimension> dimensions) {
  std::vector<std::int64_t> strides;
  std::int64_t size = 1;
  for (const Dimension& dimension : std::views::reverse(dimensions)) {
    size *= dimension.length;
    if (dimension.length > 1) strides.push_back(size);
  }
  if (size == 0) return;
  count_ += size;
  if (blocks_++ == 0) {
    first_block_ = std::move(dimensions);
    strides_ = std::move(strides);
  } else if (dimensions != first_block_) {
    are_blocks_equal_ = false;
    std::erase_if(strides_, [&](std::int64_t each) { return !std::ranges::binary_search(strides, each); });
  }
}

void ArrayShape::check(Lengths lengths) const {
  if (lengths.size() < 2 || count_ == 0 || count_elements(lengths) != count_) return;
  std::int64_t shared = 0;
  std::int64_t foreign = 0;
  std::int64_t stride = 1;
  for (const std::int64_t length : std::views::reverse(lengths)) {
    stride *= length;
    if (length > 1 && stride < count_) ++(std::ranges::binary_search(strides_, stride) ? shared : foreign);
  }
  // Merging and splitting at once is refused, since it would let (6, 2, 3) pass for (2, 3, 6).
  const bool only_merges = foreign == 0;
  const bool only_splits =
      are_blocks_equal_ && shared == std::ranges::lower_bound(strides_, count_) - strides_.begin();
  if (only_merges || only_splits) return;

  std::vector<std::string> entries;
  for (const std::int64_t length : lengths) entries.push_back(cat(length));
  throw Error(Code::invalid, "the array has the shape ", dimension_list(entries),
              ", but this rank's part has ", text(),
              ", halos included; give the array that shape, or describe its order with a view of the layout");
}

std::string ArrayShape::text() const {
  if (blocks_ < 2) return "the shape " + describe(first_block_);
  return cat(blocks_, are_blocks_equal_ ? " blocks of" : " unequal blocks in a row, the first of",
             " the shape ", describe(first_block_));
}

}  // namespace sluice::internal::client
