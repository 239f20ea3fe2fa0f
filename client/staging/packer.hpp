#pragma once

#include "client/staging/array_shape.hpp"
#include "client/staging/cells.hpp"
#include "protocol/model/conversion.hpp"

namespace sluice::internal::client {

/// One dimension of a block as it lies in the model's memory.
struct MemoryAxis {
  enum class Part : std::uint8_t { outer, cells, inner };
  Part part = Part::outer;
  std::size_t index = 0;    ///< Its position among the dimensions of its part, in file order.
  std::int64_t length = 0;  ///< It is unused for the cells' dimensions, where each block has its own length.
  std::int64_t pad_low = 0;
  std::int64_t pad_high = 0;
  std::string name{};  ///< For messages.
};

/// Copies a variable between the model's memory and the staged order. Variables with the same shape and
/// layout share one packer.
class Packer {
 public:
  /// `axes` are slowest first.
  Packer(const Cells& cells, const std::vector<MemoryAxis>& axes, const Geometry& geometry);

  /// The number of elements in the model's array.
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] const ArrayShape& shape() const { return shape_; }
  /// Whether the model's array is in the staged order already. `listed` selects list order instead of file
  /// order.
  [[nodiscard]] bool is_verbatim(bool listed) const { return is_plain_ && (listed || is_one_row_); }
  /// Copies `piece`, a range of the staged order, from `data` to `out`.
  void pack(const std::byte* data, Range piece, bool listed, const Conversion& convert, std::byte* out) const;
  /// The reverse of `pack`, for elements of any type. Elements that the rank does not hold stay untouched.
  void unpack(const std::byte* in, Range piece, bool listed, std::int64_t element_bytes,
              std::byte* data) const;

 private:
  struct Stride {
    std::int64_t length = 1;
    std::int64_t step = 0;
  };
  struct Block {
    std::int64_t origin = 0;
    std::vector<Stride> outer;
    std::vector<Stride> cells;
    std::vector<Stride> within_row;  ///< The cells' last dimension and the inner ones, joined where possible.
  };
  struct Segment {
    std::int64_t slot = 0;
    std::int64_t length = 0;
    std::int64_t block = 0;
    std::int64_t offset = 0;
    std::int64_t reach = 0;  ///< The furthest end of this segment and the earlier ones, which it may overlap.
  };
  struct Order {
    std::int64_t slots = 0;
    std::vector<Segment> segments;
  };

  static std::vector<Stride> joined(const std::vector<Stride>& strides);
  static std::int64_t offset_of(std::int64_t index, const std::vector<Stride>& strides);
  template <class Visitor>
  void for_each_stretch(Range piece, bool listed, const Visitor& visit) const;
  void gather(const std::byte* data, Range piece, const Conversion& convert, std::byte* out) const;
  void list_offsets();
  void add_block(const std::vector<std::int64_t>& counts, const std::vector<MemoryAxis>& axes);
  [[nodiscard]] std::vector<Segment> segments_of(const std::vector<Cells::Row>& rows) const;

  std::int64_t inner_;
  std::int64_t count_ = 0;
  ArrayShape shape_;
  std::vector<Block> blocks_;
  Order file_order_;
  Order list_order_;
  /// The memory offset of each slot in file order. It is filled only if few slots are neighbours in memory.
  std::vector<std::int32_t> offsets_;
  /// Whether there is one block, without padding, with its dimensions in the file's order.
  bool is_plain_ = false;
  bool is_one_row_ = false;
  bool has_gaps_ = false;  ///< Whether the index list contains -1.
};

}  // namespace sluice::internal::client
