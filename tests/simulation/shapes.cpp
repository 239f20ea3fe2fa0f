#include "tests/simulation/shapes.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace sluice::internal::simulation {

std::vector<Dimension> random_dimensions(Random& random, const std::string& prefix) {
  const std::int64_t count = random.between(1, 3);
  const std::int64_t longest = std::array{400, 22, 7}.at(count - 1);
  std::vector<Dimension> dimensions;
  for (std::int64_t d = 0; d < count; ++d) dimensions.push_back({cat(prefix, d), random.between(1, longest)});
  return dimensions;
}

RandomLayout::RandomLayout(Random& random, int rank_count, const std::string& prefix)
    : RandomLayout(random, rank_count, random_dimensions(random, prefix), false) {}

RandomLayout::RandomLayout(Random& random, int rank_count, std::vector<Dimension> chosen, bool is_complete)
    : dimensions(std::move(chosen)), is_list(random.one_in(2)), ranks(rank_count) {
  is_list ? distribute_cells(random, is_complete) : distribute_blocks(random, is_complete);
}

void RandomLayout::distribute_cells(Random& random, bool is_complete) {
  std::vector<std::int64_t> cells(count_cells(dimensions));
  std::iota(cells.begin(), cells.end(), 0);
  if (!random.one_in(4)) random.shuffle(cells);
  const std::int64_t hole_odds = random.one_in(3) ? 5 : 1 << 30;
  const std::int64_t gap_odds = random.one_in(2) ? random.between(1, 9) : 1 << 30;
  const std::int64_t run_length = random.between(1, 20);
  std::int64_t owner = 0;
  for (const std::int64_t cell : cells) {
    if (random.one_in(run_length)) owner = random.between(0, std::ssize(ranks) - 1);
    if (is_complete || !random.one_in(hole_odds)) ranks[owner].indices.push_back(cell);
    if (random.one_in(gap_odds)) ranks[owner].indices.push_back(-1);
  }
}

void RandomLayout::distribute_blocks(Random& random, bool is_complete) {
  struct Box {
    std::vector<std::int64_t> start;
    std::vector<std::int64_t> count;
  };
  std::vector<Box> boxes{{std::vector<std::int64_t>(dimensions.size()), {}}};
  for (const Dimension& dimension : dimensions) boxes[0].count.push_back(dimension.length);
  for (std::int64_t cuts = random.between(0, 7); cuts > 0; --cuts) {
    Box& box = boxes[random.between(0, std::ssize(boxes) - 1)];
    const std::int64_t d = random.between(0, std::ssize(dimensions) - 1);
    Box rest = box;
    box.count[d] = random.between(0, box.count[d]);
    rest.start[d] += box.count[d];
    rest.count[d] -= box.count[d];
    boxes.push_back(rest);
  }
  random.shuffle(boxes);
  for (const auto& [start, count] : boxes) {
    if (!is_complete && random.one_in(10)) continue;
    Rank& owner = ranks[random.between(0, std::ssize(ranks) - 1)];
    owner.starts.insert(owner.starts.end(), start.begin(), start.end());
    owner.counts.insert(owner.counts.end(), count.begin(), count.end());
  }
  const std::int64_t widest = random.between(0, 2);
  for (Rank& rank : ranks) {
    for (const Dimension& dimension : dimensions) {
      const std::int64_t width = random.between(0, widest);
      rank.halo.push_back({dimension.name, width, width});
    }
  }
}

client::Layout RandomLayout::make(int rank) const {
  const Rank& own = ranks[rank];
  return {std::make_shared<client::Cells>(
              is_list ? client::Cells::from_indices(dimensions, own.indices)
                      : client::Cells::from_blocks(dimensions, own.starts, own.counts)),
          own.halo};
}

RandomVariable::RandomVariable(Random& random, std::string variable_name, const RandomLayout* chosen,
                               int ranks, std::optional<int> only_rank)
    : name(std::move(variable_name)),
      type(std::array{Type::f32, Type::f64, Type::i16}.at(random.between(0, 2))),
      has_records(!random.one_in(4)),
      layout(chosen),
      writer(only_rank.value_or(0)) {
  const auto add_own = [&] {
    for (int i = 0; i < 2 && random.one_in(3); ++i) {
      shape.push_back(
          own_dimensions.emplace_back(Dimension{cat(name, '_', shape.size()), random.between(1, 4)}));
    }
  };
  add_own();
  if (layout != nullptr) shape.insert(shape.end(), layout->dimensions.begin(), layout->dimensions.end());
  add_own();
  is_held.resize(count_cells(shape));
  if (layout != nullptr && random.one_in(3)) choose_views(random, ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    for (const std::int64_t position : positions_of(rank, false)) {
      if (position >= 0 && rank == only_rank.value_or(rank)) is_held[position] = true;
    }
  }
}

RandomVariable::RandomVariable(Random& random, std::string variable_name, Type value_type, bool is_recorded,
                               const RandomLayout& chosen, std::vector<Dimension> whole_shape)
    : name(std::move(variable_name)),
      type(value_type),
      has_records(is_recorded),
      layout(&chosen),
      own_dimensions(whole_shape.begin(), whole_shape.end() - std::ssize(chosen.dimensions)),
      shape(std::move(whole_shape)) {
  if (random.one_in(3)) choose_views(random, static_cast<int>(chosen.ranks.size()));
}

std::vector<Selection> RandomVariable::random_selection(Random& random) const {
  if (own_dimensions.empty()) return {};
  const auto& [dimension, length] = own_dimensions[random.between(0, std::ssize(own_dimensions) - 1)];
  const std::int64_t start = random.between(0, length - 1);
  return {{dimension, start, random.between(1, length - start)}};
}

std::string RandomVariable::dimension_names() const {
  std::string names = has_records ? "time" : "";
  for (const Dimension& dimension : shape) names += ' ' + dimension.name;
  return names;
}

void RandomVariable::choose_views(Random& random, int ranks) {
  for (int rank = 0; rank < ranks; ++rank) {
    const auto padded = [&](const Dimension& each) {
      return client::Padding{each.name, random.between(0, 1), random.between(0, 1)};
    };
    const bool is_one_axis = layout->is_list && layout->dimensions.size() > 1;
    std::vector<client::Padding>& order = views.emplace_back();
    for (const Dimension& dimension : is_one_axis ? own_dimensions : shape)
      order.push_back(padded(dimension));
    random.shuffle(order);
    auto at = order.begin() + random.between(0, std::ssize(order));
    for (const Dimension& dimension : is_one_axis ? layout->dimensions : std::vector<Dimension>{}) {
      at = order.insert(at, {dimension.name}) + 1;
    }
  }
}

/// Returns what each index along one axis in memory adds to the position, or -1 for padding.
std::vector<std::int64_t> RandomVariable::steps_along(client::Padding axis, int rank, std::size_t block,
                                                      bool is_read,
                                                      const std::vector<Selection>& selections) const {
  const auto stride_of = [&](const std::string& dimension) {
    const auto found = std::ranges::find(shape, dimension, &Dimension::name);
    return count_cells({found + 1, shape.end()});
  };
  std::vector<std::int64_t> steps;
  const auto own = std::ranges::find(own_dimensions, axis.dimension, &Dimension::name);
  if (own != own_dimensions.end()) {
    const auto selected = std::ranges::find(selections, own->name, &Selection::dimension);
    const Selection range = selected != selections.end() ? *selected : Selection{"", 0, own->length};
    for (std::int64_t i = 0; i < range.count; ++i) steps.push_back((range.start + i) * stride_of(own->name));
  } else if (const auto& dimensions = layout->dimensions; layout->is_list) {
    if (axis.dimension != dimensions[0].name) return {0};
    for (const std::int64_t index : layout->ranks[rank].indices)
      steps.push_back(index < 0 ? -1 : index * stride_of(dimensions.back().name));
  } else {
    const RandomLayout::Rank& cells = layout->ranks[rank];
    const std::size_t d =
        std::ranges::find(dimensions, axis.dimension, &Dimension::name) - dimensions.begin();
    const std::int64_t start = cells.starts[block * dimensions.size() + d];
    const std::int64_t count = cells.counts[block * dimensions.size() + d];
    if (views.empty()) axis = cells.halo[d];
    for (std::int64_t i = start - axis.low; i < start + count + axis.high; ++i) {
      const bool is_held_here =
          is_read && count > 0 ? i >= 0 && i < dimensions[d].length : i >= start && i < start + count;
      steps.push_back(is_held_here ? i * stride_of(axis.dimension) : -1);
    }
    return steps;
  }
  steps.insert(steps.begin(), axis.low, -1);
  steps.insert(steps.end(), axis.high, -1);
  return steps;
}

std::vector<std::int64_t> RandomVariable::positions_of(int rank, bool is_read,
                                                       const std::vector<Selection>& selections) const {
  std::size_t blocks = layout != nullptr || is_read || rank == writer ? 1 : 0;
  if (layout != nullptr && !layout->is_list)
    blocks = layout->ranks[rank].counts.size() / layout->dimensions.size();
  std::vector<client::Padding> order;
  for (const Dimension& dimension : shape) order.push_back({dimension.name});
  if (!views.empty()) order = views[rank];

  std::vector<std::int64_t> places;
  for (std::size_t block = 0; block < blocks; ++block) {
    std::vector<std::int64_t> positions{0};
    for (const client::Padding& axis : order) {
      const std::vector<std::int64_t> steps = steps_along(axis, rank, block, is_read, selections);
      std::vector<std::int64_t> longer(positions.size() * steps.size());
      auto next = longer.begin();
      for (const std::int64_t position : positions) {
        for (const std::int64_t step : steps) *next++ = position < 0 || step < 0 ? -1 : position + step;
      }
      positions = std::move(longer);
    }
    places.insert(places.end(), positions.begin(), positions.end());
  }
  return places;
}

}  // namespace sluice::internal::simulation
