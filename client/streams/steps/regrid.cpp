#include "client/streams/steps/regrid.hpp"

#include "client/streams/regrid/methods.hpp"

namespace sluice::internal::client {

Weights RegridWeights::compute() const {
  const TargetGrid& target = regridding_.target;
  const auto& coordinates = regridding_.coordinates;
  if (!target.map) {
    const Grid source = coordinates.value().read(graph_.peers(), target.is_conservative());
    return compute_weights(graph_.peers(), target.rule.method(), source, target.cells, memory_bytes_);
  }
  if (coordinates) target.map->check_grid(MapFile::Side::source, coordinates->read(graph_.peers(), false));
  return target.map->read_weights(target.cells.rows);
}

void RegridWeights::end_puts(Step /*step*/) {
  if (has_tried_) return;
  const bool needs_bounds = !regridding_.target.map && regridding_.target.is_conservative();
  obstacle_ = attempt([&] {
    graph_.peers().together([&] {
      if (const Field* field =
              regridding_.coordinates ? regridding_.coordinates->first_not_put(needs_bounds) : nullptr)
        throw Error(Code::out_of_order, "the coordinate ", quote(field->variable().name),
                    " has not been put");
    });
    has_tried_ = true;
    weights_ = compute();
  });
  if (!obstacle_) return;
  obstacle_->message = cat(regridding_.place, ": cannot regrid to ", quote(regridding_.target.rule.name),
                           ": ", obstacle_->message);
  if (has_tried_) graph_.fail(*obstacle_);
}

void RegridWeights::apply(const ArrayDescription& array, Range dimensions, const Sample& sample,
                          std::vector<double>& results) {
  const Weights& weights = weights_.value();
  const Geometry geometry = geometry_around(array.shape, dimensions);
  const std::pair key(array.layout.cells().get(), describe(array.shape));
  if (!gathers_.contains(key)) gathers_.try_emplace(key, graph_.peers(), array, weights.wanted(geometry));
  gathers_.at(key).fetch(values_of(sample, array.count, own_), sources_);
  weights.apply(geometry, sources_, results);
}

}  // namespace sluice::internal::client
