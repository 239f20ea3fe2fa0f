#include "client/bindings/xios/grids/grid_store.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "client/bindings/xios/grids/domain.hpp"
#include "client/streams/parallel/gather.hpp"

namespace sluice::internal::xios {
namespace {

/// The positions of the first distributed component, and of the one after the last.
std::pair<std::size_t, std::size_t> distributed_span(const Components& components) {
  std::size_t end = components.size();
  while (end > 0 && !components[end - 1]->is_distributed) --end;
  std::size_t first = 0;
  while (first < end && !components[first]->is_distributed) ++first;
  return {first, end};
}

/// Those of a grid's dimensions that belong to that span.
std::vector<Dimension> distributed_dimensions(const Components& components,
                                              const std::vector<Dimension>& all) {
  const auto after = [&](std::size_t position) {
    auto end = all.end();
    for (std::size_t i = 0; i < position; ++i) end -= std::ssize(components[i]->lengths);
    return end;
  };
  const auto [first, end] = distributed_span(components);
  return {after(end), after(first)};
}

std::vector<Stretch> storage_of(const Components& components) {
  std::vector<Indices> positions;
  Indices sizes;
  for (const Component* each : components) {
    positions.push_back(each->storage.positions);
    sizes.push_back(each->storage.size());
  }
  return combine(positions, sizes);
}

/// The mask that a grid has beside those of its components. It is empty if there is none.
Mask own_mask(const Element* grid, std::int64_t count) {
  Mask mask;
  for (int rank = 1; rank <= 7 && grid != nullptr; ++rank) {
    const Array* given = array_of_size(*grid, cat("mask_", rank, 'd'), count);
    if (given == nullptr) continue;
    mask.resize(count);
    for (std::int64_t at = 0; at < count; ++at) mask[at] |= given->numbers[at] == 0 ? 1 : 0;
  }
  return mask;
}

}  // namespace

const Element& without_alias(const Element& element) {
  const auto is_set = [&](const auto& entry) {
    return !entry.first.ends_with("_ref") &&
           element.find(entry.first) != element.reference()->find(entry.first);
  };
  const bool is_alias = element.id().empty() && element.children().empty() &&
                        element.reference() != nullptr &&
                        element.output_name() == element.reference()->output_name() &&
                        std::ranges::none_of(element.kind().attributes, is_set);
  return *(is_alias ? element.reference() : &element);
}

const Component& GridStore::component(const Element& element) {
  const Component*& known = by_element_[&element];
  if (known != nullptr) return *known;
  if (const Element& other = without_alias(element); &other != &element) return *(known = &component(other));
  const auto make = element.is("domain") ? make_domain : (element.is("axis") ? make_axis : make_scalar);
  return *(known = &components_.emplace_back(make(element, peers_)));
}

const Component& GridStore::add(Component component) {
  component.finish(peers_);
  return components_.emplace_back(std::move(component));
}

const Grid& GridStore::grid(const Components& components, const Element* element) {
  const auto [entry, is_new] = grids_.try_emplace({components, element}, Grid{components, element});
  Grid& grid = entry->second;
  if (!is_new) return grid;
  count_cells(grid.shape());  // It throws if the grid is too large.
  std::vector<Stretch> storage = storage_of(components);
  for (const Component* each : components) grid.count *= each->count();
  const Mask own = own_mask(element, grid.count);
  if (!own.empty()) storage = masked(storage, own);
  const bool has_own = element != nullptr && peers_.any(std::ranges::count(own, 1) > 0);
  if (has_own || std::ranges::any_of(components, &Component::has_masked)) {
    Mask mask;
    for (const Stretch& each : storage) mask.insert(mask.end(), each.count, each.offset == no_index ? 1 : 0);
    grid.mask = std::make_shared<Mask>(std::move(mask));
  }
  grid.storage = client::Sampler(std::move(storage));
  return grid;
}

const Grid& GridStore::grid(const GridElements& elements) {
  Components components;
  for (const Element* each : elements.elements) components.push_back(&component(*each));
  return grid(components, elements.grid);
}

/// A cell goes to the lowest rank that has it unmasked.
void GridStore::choose_owners(Ownership& ownership, std::int64_t total, const Indices& positions) const {
  struct Claim {
    std::int64_t cell = 0;
    std::int64_t is_masked = 0;
    std::int64_t rank = 0;
    std::int64_t position = 0;
    auto operator<=>(const Claim&) const = default;
  };
  std::vector<std::vector<Claim>> parts(peers_.size());
  for (std::int64_t at = 0; at < std::ssize(ownership.cells); ++at) {
    const std::int64_t cell = ownership.cells[at];
    parts[peers_.owner(cell, total)].push_back({cell, positions[at] == no_index ? 1 : 0, peers_.rank(), at});
  }
  std::vector<Claim> claims;
  for (const auto& part : peers_.exchange(std::move(parts)))
    claims.insert(claims.end(), part.begin(), part.end());
  std::ranges::sort(claims);
  std::vector<Indices> lost(peers_.size());
  std::int64_t held = 0;
  for (std::size_t i = 0; i < claims.size(); ++i)
    i > 0 && claims[i].cell == claims[i - 1].cell ? lost[claims[i].rank].push_back(claims[i].position)
                                                  : void(++held);
  lost = peers_.exchange(std::move(lost));
  ownership.owned_cells = ownership.cells;
  for (const std::int64_t position : std::views::join(lost)) ownership.owned_cells[position] = no_index;
  ownership.are_all_owned = ownership.owned_cells == ownership.cells;
  ownership.has_holes = peers_.any(held < peers_.share(total).count);
}

GridStore::Ownership& GridStore::ownership(const Grid& grid) {
  const auto [first, end] = distributed_span(grid.components);
  const Grid span{{grid.components.begin() + static_cast<std::ptrdiff_t>(first),
                   grid.components.begin() + static_cast<std::ptrdiff_t>(end)}};
  const auto [entry, is_new] = ownerships_.try_emplace(span.components, Ownership{span.components});
  if (is_new && first < end) {
    entry->second.cells = expand(span.flat_indices());
    choose_owners(entry->second, count_cells(span.shape()), expand(storage_of(span.components)));
  }
  return entry->second;
}

client::Layout GridStore::make_layout(const Grid& grid, const std::vector<Dimension>& dimensions,
                                      bool is_for_reading) {
  using client::Cells;
  const Ownership& owners = ownership(grid);
  if (owners.components.empty()) return {std::make_shared<Cells>(Cells::whole(peers_.rank() == 0)), {}};
  const std::vector<Dimension> own = distributed_dimensions(grid.components, dimensions);
  Hyperslab block;
  bool is_block = is_for_reading || owners.are_all_owned;
  for (const Component* each : owners.components) {
    const auto box = each->box();
    is_block = is_block && box;
    if (!is_block) continue;
    block.start.insert(block.start.begin(), box->start.begin(), box->start.end());
    block.count.insert(block.count.begin(), box->count.begin(), box->count.end());
  }
  return {std::make_shared<Cells>(
              is_block ? Cells::from_blocks(own, block.start, block.count)
                       : Cells::from_indices(own, is_for_reading ? owners.cells : owners.owned_cells)),
          {}};
}

client::ArrayDescription GridStore::array(const Grid& grid) {
  return {Type::f64, grid.shape(), make_layout(grid, grid.shape(), false), grid.count};
}

Id GridStore::layout(const Grid& grid, const std::vector<Dimension>& dimensions, bool is_for_reading) {
  Ownership& owners = ownership(grid);
  if (owners.components.empty()) return no_layout;
  const std::string names = describe(distributed_dimensions(grid.components, dimensions));
  const auto [entry, is_new] = owners.layouts.try_emplace({names, is_for_reading});
  if (is_new)
    entry->second = context_.define_layout([&] { return make_layout(grid, dimensions, is_for_reading); });
  return entry->second;
}

CellValues GridStore::fetch(const Component& component, const CellValues& own, const Indices& wanted) {
  if (own.width == 0) return {};
  client::ArrayDescription whole = array(grid({&component}));
  whole.shape.push_back({"width", own.width});
  whole.count *= own.width;
  const std::vector<Stretch> indices =
      combine({consecutive(0, own.width), wanted}, {own.width, component.total()});
  return {own.width, client::gather_elements(peers_, whole, own.values, indices)};
}

bool GridStore::have_ranks_equal_tile_counts() const {
  std::int64_t own = 0;
  for (const Component& each : components_) own += std::ssize(each.tiles);
  return std::ranges::count(peers_.gather_all(own), own) == peers_.size();
}

void GridStore::publish_sizes() const {
  for (const Component& each : components_) {
    if (each.form == Component::Form::scalar || each.element == nullptr || each.element->id().empty())
      continue;
    Element& element = each.element->definitions().at(each.element->kind().name, each.element->id());
    const auto publish = [&](std::string_view name, std::int64_t value) {
      if (element.find(name, Element::Inheritance::groups) == nullptr)
        element.set(name, static_cast<double>(value));
    };
    const auto box = each.box();
    const bool has_rows = each.lengths.size() == 2;
    publish(each.is_domain() ? "ni_glo" : "n_glo", each.lengths.back());
    publish(each.is_domain() ? "ni" : "n", box ? box->count.back() : each.count());
    if (box) publish(each.is_domain() ? "ibegin" : "begin", box->start.back());
    if (!each.is_domain()) continue;
    for (std::size_t d = 0; d < 2 && box && !each.coordinates.at(d).empty(); ++d) {
      const auto first = each.coordinates.at(d).begin() + box->start[d];
      const std::string name = d == 0 ? "latvalue_1d" : "lonvalue_1d";
      if (!element.has(name)) element.set(name, Array{{box->count[d]}, {first, first + box->count[d]}});
    }
    publish("nj_glo", has_rows ? each.lengths[0] : 1);
    publish("nj", box && has_rows ? box->count[0] : 1);
    publish("jbegin", box && has_rows ? box->start[0] : 0);
    publish("nvertex", each.form == Component::Form::unstructured ? each.longitude_corners.width : 4);
  }
}

}  // namespace sluice::internal::xios
