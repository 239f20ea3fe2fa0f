#include "client/bindings/xios/steps/domain_weights.hpp"

#include <algorithm>
#include <cmath>

#include "client/bindings/xios/steps/gradients.hpp"
#include "client/streams/parallel/gather.hpp"
#include "client/streams/regrid/methods.hpp"

namespace sluice::internal::xios {
namespace {

/// Collective. Gives this rank's share of the domain's rows, with the cells' bounds.
client::Grid geometry_of(GridStore& grids, const Component& domain) {
  using Kind = client::Grid::Kind;
  const bool is_rectilinear = domain.form == Component::Form::rectilinear;
  if (is_rectilinear
          ? domain.coordinates[0].empty() || domain.coordinates[1].empty()
          : domain.latitudes.width == 0 || domain.longitudes.width == 0 || domain.longitude_corners.width < 3)
    throw domain.element->error("an interpolation needs its latitudes and longitudes",
                                is_rectilinear ? "" : ", and their bounds");
  const std::vector<Dimension> shape = grids.grid({&domain}).shape();
  std::array<Variable, 4> variables{
      Variable{"latitudes"}, {"longitudes"}, {"latitude bounds"}, {"longitude bounds"}};
  for (std::size_t i = 0; i < variables.size(); ++i) {
    variables.at(i).dimensions = is_rectilinear ? std::vector{shape[i % 2]} : shape;
    if (i >= 2)
      variables.at(i).dimensions.push_back({"corner", is_rectilinear ? 2 : domain.longitude_corners.width});
  }
  const auto bounds = [&](int i) {
    return is_rectilinear && domain.bounds.at(i).empty() ? nullptr : &variables.at(2 + i);
  };
  const client::Coordinates coordinates{
      variables.data(),
      &variables[1],
      bounds(0),
      bounds(1),
      is_rectilinear ? Kind::rectilinear : (shape.size() == 2 ? Kind::curvilinear : Kind::unstructured),
      {},
      shape};
  const auto read = [&](const Variable& variable, Range rows) {
    const std::size_t i = &variable - variables.data();
    if (is_rectilinear) return (i < 2 ? domain.coordinates : domain.bounds).at(i % 2);
    const std::int64_t columns = domain.total() / domain.lengths[0];
    return grids
        .fetch(domain, domain.*cell_value_members.at(i),
               consecutive(rows.first * columns, rows.count * columns))
        .values;
  };
  return placing_errors(domain.element->place(), [&] {
    coordinates.require_bounds();
    return coordinates.read(grids.peers(), read, true);
  });
}

/// Collective. The areas of these cells of the source.
std::vector<double> source_areas(const Peers& peers, const client::Grid& source, const Indices& cells) {
  std::vector<double> own;
  for (const std::int64_t cell : consecutive(source.own_cells().first, source.own_cells().count))
    own.push_back(area_of(source, cell));
  const std::vector<Dimension> shape{{"row", source.rows}, {"column", source.columns}};
  return client::gather_elements(peers, client::array_on(Type::f64, shape, client::even_layout(peers, shape)),
                                 own, combine({cells}, {source.cells()}));
}

/// The cells of a row whose centres lie on a pole are one point. Each of them gets the mean of them all.
void merge_poles(std::vector<DomainWeights::Term>& terms, const client::Grid& target) {
  if (target.kind != client::Grid::Kind::rectilinear) return;
  const auto others = std::ranges::stable_partition(terms, [&](const DomainWeights::Term& each) {
    return std::abs(target.centre(each.target).latitude) < 90 - 1e-9;
  });
  const std::vector at_poles(others.begin(), others.end());
  terms.erase(others.begin(), others.end());
  for (const auto& [cell, source, neighbour, weight] : at_poles) {
    for (const std::int64_t each : consecutive(cell - cell % target.columns, target.columns))
      terms.push_back({each, source, neighbour, weight / static_cast<double>(target.columns)});
  }
}

}  // namespace

DomainWeights compute_domain_weights(GridStore& grids, const Component& source, const Component& target,
                                     const Element& interpolation, std::int64_t memory_bytes) {
  const Peers& peers = grids.peers();
  const bool is_second_order = integer_within(interpolation, "order", 2, 1, 2) == 2;
  const client::Grid from = geometry_of(grids, source);
  const client::Grid to = geometry_of(grids, target);
  const client::Search search(peers, from, to, memory_bytes);
  std::vector<CellOverlap> overlaps;
  const client::OverlapVisit keep = [&](const client::Contribution& cells, client::Vector centre) {
    overlaps.push_back({cells, centre});
  };

  DomainWeights weights{consecutive(to.own_cells().first, to.own_cells().count)};
  auto& terms = weights.terms;
  for (const client::Contribution& each :
       client::conservative_weights({peers, from, to, search}, is_second_order ? keep : nullptr)) {
    if (!std::isnan(each.weight)) terms.push_back({each.target, each.source, no_index, each.weight});
  }
  if (is_second_order)
    std::ranges::copy(gradient_terms(peers, from, to, overlaps), std::back_inserter(terms));
  merge_poles(terms, to);
  // The order of the sums must not depend on the ranks.
  std::ranges::sort(terms, {},
                    [](const auto& each) { return std::tuple(each.target, each.source, each.neighbour); });

  Indices& sources = weights.sources;
  for (const auto& each : terms) sources.insert(sources.end(), {each.source, each.neighbour});
  std::erase(sources, no_index);
  std::ranges::sort(sources);
  sources.erase(std::ranges::unique(sources).begin(), sources.end());
  const bool is_quantity = interpolation.flag("quantity");
  std::vector<double> areas = is_quantity ? source_areas(peers, from, sources) : std::vector<double>{};
  for (std::size_t i = 0; !is_quantity && i < weights.targets.size(); ++i)
    areas.push_back(area_of(to, weights.targets[i]));
  const auto position_of = [&](std::int64_t cell) {
    return cell == no_index ? no_index : std::ranges::lower_bound(sources, cell) - sources.begin();
  };
  for (auto& each : terms) {
    each = {each.target - to.own_cells().first, position_of(each.source), position_of(each.neighbour),
            each.weight};
    each.weight /= areas[is_quantity ? each.source : each.target];
  }
  return weights;
}

}  // namespace sluice::internal::xios
