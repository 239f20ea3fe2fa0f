#include "client/bindings/xios/grids/grid.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "config/xios/enabled_files.hpp"

namespace sluice::internal::xios {
namespace {

std::string shape_text(std::span<const std::int64_t> shape) {
  std::vector<std::string> words;
  for (const std::int64_t length : shape) words.push_back(std::to_string(length));
  return '(' + join(words, ", ") + ')';
}

}  // namespace

GridElements GridElements::of_grid(const Element& grid) {
  if (grid.children().empty()) throw grid.error("it has no domain, axis or scalar");
  return {{grid.children().begin(), grid.children().end()}, &grid};
}

std::optional<GridElements> GridElements::of_field(const Element& field) {
  const auto named = [&](const std::string& kind) -> const Element* {
    const auto id = field.text(kind + "_ref");
    return id ? placing_errors(field.place(), [&] { return &field.definitions().at(kind, *id); }) : nullptr;
  };
  require_one_grid(field);
  if (const Element* grid = named("grid")) return of_grid(*grid);
  GridElements own;
  for (const char* kind : {"domain", "axis", "scalar"}) {
    if (const Element* element = named(kind)) own.elements.push_back(element);
  }
  return own.elements.empty() ? std::nullopt : std::optional(own);
}

std::vector<Dimension> Grid::shape() const {
  std::vector<Dimension> dimensions;
  for (std::size_t position = components.size(); position-- > 0;) {
    const Indices& lengths = components[position]->lengths;
    for (std::size_t d = 0; d < lengths.size(); ++d)
      dimensions.push_back({cat(position, '.', d), lengths[d]});
  }
  return dimensions;
}

std::vector<Stretch> Grid::flat_indices() const {
  std::vector<Indices> cells;
  Indices totals;
  for (const Component* each : components) {
    cells.push_back(each->cells);
    totals.push_back(each->total());
  }
  return combine(cells, totals);
}

void Grid::check_shape(std::span<const std::int64_t> given, std::optional<std::int64_t> tile) const {
  Indices wanted;
  for (const Component* each : components) {
    const Indices& own = tile && !each->tiles.empty() ? each->tiles[*tile].shape : each->storage.shape;
    std::ranges::copy_if(own, std::back_inserter(wanted), [](std::int64_t length) { return length != 1; });
  }
  auto lengths = given | std::views::filter([](std::int64_t length) { return length != 1; });
  const auto size = [](auto& shape) {
    return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
  };
  // Models often merge or split dimensions. With as many dimensions, other lengths can only be a mistake.
  const bool has_same_rank = std::ranges::distance(lengths) == std::ssize(wanted) && size(wanted) > 0;
  if (has_same_rank ? !std::ranges::equal(lengths, wanted) : size(given) != size(wanted))
    throw Error(Code::invalid, "the array has the shape ", shape_text(given), ", but its grid needs ",
                wanted.empty() ? "one value" : shape_text(wanted));
}

std::vector<Stretch> combine(const std::vector<Indices>& indices, const Indices& lengths) {
  std::vector<std::vector<Stretch>> axes(indices.size());
  std::int64_t stride = 1;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    for (const std::int64_t index : indices[i])
      client::append_stretch(axes[indices.size() - 1 - i],
                             {index == no_index ? no_index : index * stride, 1, 1});
    stride *= lengths[i];
  }
  return client::product_of(axes);
}

Indices expand(const std::vector<Stretch>& stretches) {
  Indices indices;
  for (const auto& [offset, step, count] : stretches) {
    for (std::int64_t i = 0; i < count; ++i)
      indices.push_back(offset == no_index ? no_index : offset + i * step);
  }
  return indices;
}

std::vector<Stretch> masked(const std::vector<Stretch>& stretches, const Mask& mask) {
  std::vector<Stretch> result;
  auto is_masked = mask.begin();
  for (const auto& [offset, step, count] : stretches) {
    for (std::int64_t i = 0; i < count; ++i)
      client::append_stretch(result,
                             {*is_masked++ != 0 || offset == no_index ? no_index : offset + i * step, 1, 1});
  }
  return result;
}

}  // namespace sluice::internal::xios
