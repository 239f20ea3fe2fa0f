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

/// A rank's cells, and how they lie in its memory.
class Layout {
 public:
  /// `halo` pads some of the cells' dimensions, and memory is in the file's order.
  Layout(std::shared_ptr<Cells> cells, std::vector<Padding> halo);
  /// The same cells with every dimension in `order`, slowest first.
  [[nodiscard]] Layout view(std::vector<Padding> order) const;

  /// The same memory, with the halos among its cells.
  [[nodiscard]] Layout for_reading() const;
  /// With cells of its own, which the daemon does not know yet.
  [[nodiscard]] Layout detached() const;
  /// The same cells without padding, and with `suffix` on their dimensions' names.
  [[nodiscard]] Layout plain(std::string suffix = {}) const;
  /// Its `count` and `rank` are left for the caller.
  [[nodiscard]] ArraySize array_size() const;

  [[nodiscard]] const std::shared_ptr<Cells>& cells() const { return cells_; }
  [[nodiscard]] std::vector<Dimension> dimensions() const;
  /// Slowest first.
  [[nodiscard]] std::vector<MemoryAxis> axes_of(const Variable& variable,
                                                const std::string& records = {}) const;
  /// Throws unless the layout fits `variable`. A view that does not name `records` has that dimension
  /// slowest.
  std::shared_ptr<const Packer> packer_for(const Variable& variable, const std::string& records = {});

 private:
  [[nodiscard]] std::vector<std::size_t> memory_order(const Variable& variable,
                                                      const std::string& records) const;
  [[nodiscard]] Padding padding_of(const std::string& dimension) const;

  std::shared_ptr<Cells> cells_;
  std::vector<Padding> padding_;
  bool is_view_ = false;
  std::string suffix_;
  std::map<std::string, std::weak_ptr<const Packer>> packers_;  ///< By the variables' shape.
  std::shared_ptr<const Packer>
      last_packer_;  ///< Reads and hyperslabs would otherwise make theirs each time.
};

/// A layout's dimensions, from the arguments of the public calls.
std::vector<Dimension> layout_dimensions(std::string_view names, const std::int64_t* shape);
/// `starts` and `counts` have an entry for each name.
std::vector<Selection> selections(std::string_view names, const std::int64_t* starts,
                                  const std::int64_t* counts);
/// Either array may be null.
std::vector<Padding> paddings(std::string_view names, const std::int64_t* low, const std::int64_t* high);

}  // namespace sluice::internal::client
