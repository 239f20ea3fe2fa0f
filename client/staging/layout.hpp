#pragma once

#include <map>
#include <memory>

#include "client/staging/packer.hpp"
#include "protocol/model/reading.hpp"

namespace sluice::internal::client {

/// The extra elements on both sides of one dimension in memory.
struct Padding {
  std::string dimension;
  std::int64_t low = 0;
  std::int64_t high = 0;
};

/// A rank's cells, and their arrangement in its memory.
class Layout {
 public:
  /// `halo` pads some of the cells' dimensions, and memory is in the file's order.
  Layout(std::shared_ptr<Cells> cells, std::vector<Padding> halo);
  /// Returns a layout of the same cells whose dimensions are in `order` in memory, slowest first.
  [[nodiscard]] Layout view(std::vector<Padding> order) const;

  /// Returns a layout of the same memory in which the halos count as cells.
  [[nodiscard]] Layout for_reading() const;
  /// Returns a layout with its own copy of the cells, which the daemon does not know yet.
  [[nodiscard]] Layout detached() const;
  /// Returns a layout of the same cells without padding, and with `suffix` added to the dimensions' names.
  [[nodiscard]] Layout plain(std::string suffix = {}) const;
  /// Returns the size of this rank's array. The caller must set `count` and `rank` in the result.
  [[nodiscard]] ArraySize array_size() const;

  [[nodiscard]] const std::shared_ptr<Cells>& cells() const { return cells_; }
  [[nodiscard]] std::vector<Dimension> dimensions() const;
  /// Returns the variable's dimensions as they are arranged in memory, slowest first.
  [[nodiscard]] std::vector<MemoryAxis> axes_of(const Variable& variable,
                                                const std::string& records = {}) const;
  /// Returns the packer for `variable`. Throws unless the layout fits it. If a view does not name the
  /// dimension `records`, that dimension is the slowest.
  std::shared_ptr<const Packer> packer_for(const Variable& variable, const std::string& records = {});

 private:
  [[nodiscard]] std::vector<std::size_t> memory_order(const Variable& variable,
                                                      const std::string& records) const;
  [[nodiscard]] Padding padding_of(const std::string& dimension) const;

  std::shared_ptr<Cells> cells_;
  std::vector<Padding> padding_;
  bool is_view_ = false;
  std::string suffix_;
  std::map<std::string, std::weak_ptr<const Packer>> packers_;  ///< The key is the variable's shape.
  /// This keeps the last packer alive. Reads and hyperslabs would otherwise make a new one each time.
  std::shared_ptr<const Packer> last_packer_;
};

/// Makes a layout's dimensions from the arguments of the public calls.
std::vector<Dimension> layout_dimensions(std::string_view names, const std::int64_t* shape);
/// Makes a hyperslab's selections. `starts` and `counts` have an entry for each name.
std::vector<Selection> selections(std::string_view names, const std::int64_t* starts,
                                  const std::int64_t* counts);
/// Makes the padding of each named dimension. Either array may be null.
std::vector<Padding> paddings(std::string_view names, const std::int64_t* low, const std::int64_t* high);

}  // namespace sluice::internal::client
