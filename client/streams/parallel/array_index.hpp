#pragma once

#include <span>
#include <vector>

#include "client/streams/graph/node.hpp"
#include "client/streams/parallel/peers.hpp"

namespace sluice::internal::client {

/// Relates the elements that a rank has of an array to their places in the whole array.

using Stretch = Sampler::Stretch;
/// Stands for the index of an element that is no cell, such as one that an index list skips.
inline constexpr std::int64_t no_index = -1;

/// Adds a stretch to a list, and merges it with the last one if it continues that.
void append_stretch(std::vector<Stretch>& stretches, Stretch next);
/// Every sum of one index from each axis, in C order. A sum with `no_index` is `no_index`.
std::vector<Stretch> product_of(std::span<const std::vector<Stretch>> axes);

/// For each dimension of `shape`, how far one step along it goes in an array of the shape `other`, in C
/// order. It is zero if `other` has no dimension of that name.
std::vector<std::int64_t> strides_in(std::span<const Dimension> other, std::span<const Dimension> shape);

/// For each element that this rank has of the array, in its order: the sum of its indices times `strides`.
std::vector<Stretch> project(const ArrayDescription& array, std::span<const std::int64_t> strides);

/// The distinct indices in those stretches, in rising order.
std::vector<Range> distinct_indices(const std::vector<Stretch>& stretches);
/// Adds a range to a rising list, and merges it with the last one if they touch.
void append_range(std::vector<Range>& ranges, Range range);
std::int64_t total_count(const std::vector<Range>& ranges);

/// Finds where in a rank's memory the elements with given flat indices are.
class IndexTable {
 public:
  struct Entry {
    std::int64_t index = 0;
    std::int64_t count = 0;
    std::int64_t position = 0;
  };

  /// For the elements that this rank has of an array.
  explicit IndexTable(const ArrayDescription& array);
  /// For these rising ranges, stored one after another.
  explicit IndexTable(const std::vector<Range>& ranges);

  /// They are sorted by index.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// The table must have the index.
  [[nodiscard]] std::int64_t position_of(std::int64_t index) const;
  [[nodiscard]] std::vector<Stretch> positions_of(const std::vector<Stretch>& indices) const;

 private:
  [[nodiscard]] const Entry& entry_of(std::int64_t index) const;

  std::vector<Entry> entries_;
};

/// The position in the array's shape of its layout's first dimension.
std::size_t first_distributed(const ArrayDescription& array);
/// Describes the part of an array of this shape that the rank has under a layout without halos.
ArrayDescription array_on(Type type, std::vector<Dimension> shape, const Layout& layout);
/// A layout that divides the first of these dimensions evenly among the ranks. Without any, rank 0 has all.
Layout even_layout(const Peers& peers, std::vector<Dimension> dimensions);
/// Whether the two arrays' ranks have the same cells.
bool have_same_cells(const Layout& one, const Layout& other);

}  // namespace sluice::internal::client
