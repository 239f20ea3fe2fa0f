#include "client/staging/layout.hpp"

#include <algorithm>
#include <numeric>

#include "protocol/base/limits.hpp"
#include "protocol/model/schema_rules.hpp"
#include "protocol/text/notation.hpp"

namespace sluice::internal::client {
namespace {

std::vector<std::string> distinct_names(std::string_view text) {
  auto names = split_words(text);
  if (std::ssize(names) > limits::variable_dimensions) {
    throw Error(Code::limit, "too many dimensions: the limit is ", limits::variable_dimensions);
  }
  for (const auto& name : names) {
    check_name("dimension", name);
    if (std::ranges::count(names, name) > 1)
      throw Error(Code::invalid, quote_dimensions(text), " names ", quote(name), " twice");
  }
  return names;
}

}  // namespace

std::vector<Dimension> layout_dimensions(std::string_view names, const std::int64_t* shape) {
  std::vector<Dimension> dimensions;
  for (auto& name : distinct_names(names)) dimensions.push_back({std::move(name), shape[dimensions.size()]});
  if (dimensions.empty()) throw Error(Code::invalid, "a layout needs at least one dimension");
  return dimensions;
}

std::vector<Selection> selections(std::string_view names, const std::int64_t* starts,
                                  const std::int64_t* counts) {
  std::vector<Selection> result;
  for (auto& name : distinct_names(names)) {
    if (starts == nullptr || counts == nullptr) throw Error(Code::invalid, "starts or counts is NULL");
    result.push_back({std::move(name), starts[result.size()], counts[result.size()]});
  }
  return result;
}

std::vector<Padding> paddings(std::string_view names, const std::int64_t* low, const std::int64_t* high) {
  std::vector<Padding> result;
  for (auto& name : distinct_names(names)) {
    const std::size_t d = result.size();
    const Padding padding{std::move(name), low != nullptr ? low[d] : 0, high != nullptr ? high[d] : 0};
    for (const std::int64_t width : {padding.low, padding.high}) {
      if (width < 0 || width > limits::variable_bytes) {
        throw Error(Code::invalid, "the halo or padding along ", quote(padding.dimension), " cannot be ",
                    width);
      }
    }
    result.push_back(padding);
  }
  return result;
}

Layout::Layout(std::shared_ptr<Cells> cells, std::vector<Padding> halo)
    : cells_(std::move(cells)), padding_(std::move(halo)) {}

Layout Layout::view(std::vector<Padding> order) const {
  const auto& dimensions = cells_->dimensions;
  const auto first = std::ranges::find(order, dimensions.front().name, &Padding::dimension);
  for (std::ptrdiff_t d = 0; d < std::ssize(dimensions); ++d) {
    const auto found = std::ranges::find(order, dimensions[d].name, &Padding::dimension);
    if (found == order.end()) {
      throw Error(Code::invalid, "the view's order lacks the layout's dimension ", quote(dimensions[d].name));
    }
    if (cells_->is_list && dimensions.size() > 1 &&
        (found - first != d || found->low != 0 || found->high != 0)) {
      throw Error(Code::invalid, "an index list is one dimension in memory, so a view must keep ",
                  describe(dimensions), " together, in order and without padding");
    }
  }
  Layout result(cells_, std::move(order));
  result.is_view_ = true;
  return result;
}

Padding Layout::padding_of(const std::string& dimension) const {
  const auto found = std::ranges::find(padding_, dimension, &Padding::dimension);
  return found == padding_.end() ? Padding{dimension} : *found;
}

Layout Layout::for_reading() const {
  std::vector<std::int64_t> low;
  std::vector<std::int64_t> high;
  Layout result(nullptr, padding_);
  result.is_view_ = is_view_;
  for (const Dimension& dimension : cells_->dimensions) {
    const Padding padding = padding_of(dimension.name);
    low.push_back(padding.low);
    high.push_back(padding.high);
    for (Padding& each : result.padding_) {
      if (each.dimension == dimension.name && !cells_->is_list) each = {dimension.name};
    }
  }
  result.cells_ = std::make_shared<Cells>(cells_->for_reading(low, high));
  return result;
}

Layout Layout::detached() const {
  Layout result(std::make_shared<Cells>(*cells_), padding_);
  result.is_view_ = is_view_;
  return result;
}

Layout Layout::plain(std::string suffix) const {
  Layout result(cells_, {});
  result.suffix_ = std::move(suffix);
  return result;
}

std::vector<Dimension> Layout::dimensions() const {
  std::vector<Dimension> dimensions = cells_->dimensions;
  for (Dimension& dimension : dimensions) dimension.name += suffix_;
  return dimensions;
}

ArraySize Layout::array_size() const {
  ArraySize array_size;
  const auto& dimensions = cells_->dimensions;
  for (const Hyperslab& block : cells_->blocks) {
    std::vector<Dimension> padded;
    for (std::size_t d = 0; d < block.count.size(); ++d) {
      const Padding padding = padding_of(dimensions[d].name);
      padded.push_back({padding.dimension, padding.low + block.count[d] + padding.high});
    }
    if (std::ranges::count(padded, 0, &Dimension::length) == 0) array_size.cells += count_cells(padded);
  }
  for (const auto& [name, low, high] : padding_) {
    if (low + high > 0 && std::ranges::count(dimensions, name, &Dimension::name) == 0)
      array_size.padding.push_back({name, low + high});
  }
  return array_size;
}

/// Returns the positions of the dimensions in the variable's record shape, with the slowest in memory first.
std::vector<std::size_t> Layout::memory_order(const Variable& variable, const std::string& records) const {
  const auto shape = variable.record_shape();
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (!is_view_) return order;
  std::vector<std::string> names;
  for (const Padding& padding : padding_) names.push_back(padding.dimension);
  if (!records.empty() && std::ranges::count(names, records) == 0) names.insert(names.begin(), records);
  order.clear();
  for (const std::string& name : names) {
    const auto found = std::ranges::find(shape, name, &Dimension::name);
    if (found != shape.end()) order.push_back(found - shape.begin());
  }
  if (order.size() != shape.size() || order.size() != names.size()) {
    throw Error(Code::invalid, "the view's order ", quote_dimensions(join(names, " ")),
                " must name exactly the dimensions ", describe(shape));
  }
  return order;
}

std::vector<MemoryAxis> Layout::axes_of(const Variable& variable, const std::string& records) const {
  using Part = MemoryAxis::Part;
  const auto shape = variable.record_shape();
  const std::size_t skipped = variable.dimensions.size() - shape.size();
  const std::size_t first = cells_->dimensions.empty() ? 0 : variable.layout_first - skipped;
  const std::size_t end = first + cells_->dimensions.size();
  std::vector<MemoryAxis> axes;
  for (const std::size_t d : memory_order(variable, records)) {
    MemoryAxis axis{Part::outer, d, shape[d].length};
    if (d >= first)
      axis = d < end ? MemoryAxis{Part::cells, d - first} : MemoryAxis{Part::inner, d - end, axis.length};
    if (axis.part == Part::cells && cells_->is_list && axis.index > 0) continue;
    const auto padding = std::ranges::find(padding_, shape[d].name, &Padding::dimension);
    if (padding != padding_.end() && (is_view_ || axis.part == Part::cells)) {
      axis.pad_low = padding->low;
      axis.pad_high = padding->high;
    }
    axis.name = axis.part == Part::cells && cells_->is_list ? "indices" : shape[d].name;
    axes.push_back(axis);
  }
  return axes;
}

std::shared_ptr<const Packer> Layout::packer_for(const Variable& variable, const std::string& records) {
  auto& known = packers_[describe(variable.record_shape()) + records];
  auto packer = known.lock();
  if (!packer)
    known = packer = std::make_shared<const Packer>(*cells_, axes_of(variable, records), variable.geometry());
  return last_packer_ = packer;
}

}  // namespace sluice::internal::client
