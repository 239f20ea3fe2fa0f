#include "client/streams/derive/field_coordinates.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "client/streams/graph/value_reader.hpp"
#include "client/streams/parallel/gather.hpp"
#include "client/streams/plan/variable_plan.hpp"

namespace sluice::internal::client {

std::optional<FieldCoordinates> FieldCoordinates::find(const Variable& field, const FieldLookup& lookup) {
  std::map<const Variable*, const Field*> owners;
  const auto names = Coordinates::find(field, [&](const std::string& name) -> const Variable* {
    const Field* found = lookup(name);
    return found == nullptr || found->derivation ? nullptr
                                                 : owners.emplace(&found->variable(), found).first->first;
  });
  if (!names) return std::nullopt;
  FieldCoordinates result{*names, {}};
  for (const Variable* each :
       {names->latitude, names->longitude, names->latitude_bounds, names->longitude_bounds}) {
    if (each != nullptr) result.fields.push_back(owners.at(each));
  }
  return result;
}

void FieldCoordinates::require_usable(bool with_bounds) const {
  if (with_bounds) names.require_bounds();
  for (const Field* field : std::span(fields).first(with_bounds ? fields.size() : 2)) {
    if (!field->is_fixed())
      throw Error(Code::invalid, "the coordinate ", quote(field->variable().name),
                  " has the time dimension, but regridding needs a fixed grid");
  }
}

const Field* FieldCoordinates::first_not_put(bool with_bounds) const {
  const auto needed = std::span(fields).first(with_bounds ? fields.size() : 2);
  const auto found = std::ranges::find_if_not(needed, &Field::has_been_put);
  return found == needed.end() ? nullptr : *found;
}

Grid FieldCoordinates::read(const Peers& peers, bool with_bounds) const {
  const auto read_rows = [&](const Variable& variable, Range rows) {
    const Field& field =
        **std::ranges::find(fields, &variable, [](const Field* each) { return &each->variable(); });
    return kept_rows(peers, field, rows);
  };
  return names.read(peers, read_rows, with_bounds);
}

std::vector<double> kept_rows(const Peers& peers, const Field& field, Range rows) {
  const Variable& variable = field.variable();
  const Sampler cells(field.item->layout, variable, whole_cuts(field.shape()));
  const MissingCells missing(variable.type, variable.attributes);
  const ArrayDescription array = array_on(variable.type, field.shape(), field.item->layout);
  const std::int64_t row = count_cells(variable.record_shape().subspan(1));
  std::vector<double> own;
  std::vector<double> values;
  Gather(peers, array, {{rows.first * row, rows.count * row}})
      .fetch(values_of({field.values.data(), variable.type, &cells, &missing}, array.count, own), values);
  if (const auto packing = packing_of(variable)) {
    for (double& value : values) value = value * packing->scale + packing->offset;
  }
  return values;
}

const Field* find_field(const Fields& all, const std::string& name) {
  const auto found =
      std::ranges::find(all, name, [](const auto& entry) { return entry.second.variable().name; });
  return found == all.end() ? nullptr : &found->second;
}

bool is_horizontal_coordinate(const Field& field, const Fields& all) {
  const auto is_axis = [](const Variable& each) { return is_latitude(each) || is_longitude(each); };
  return is_axis(field.variable()) || std::ranges::any_of(all, [&](const auto& entry) {
           const Variable& other = entry.second.variable();
           return trim(text_of(other.attributes, "bounds")) == field.variable().name && is_axis(other);
         });
}

}  // namespace sluice::internal::client
