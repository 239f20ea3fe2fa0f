#include "client/streams/derive/regridding.hpp"

#include "client/streams/graph/cf_attributes.hpp"
#include "client/streams/plan/cf_references.hpp"

namespace sluice::internal::client {

Regridding::Regridding(const TargetGrid& to, const Variable& field, const FieldLookup& lookup,
                       std::string where)
    : target(to), place(std::move(where)), coordinates(FieldCoordinates::find(field, lookup)) {
  if (field.type == Type::text) throw Error(Code::invalid, quote(field.name), " is text");
  if (target.map) {
    dimensions =
        target.map->dimensions_in(field, MapFile::Side::source,
                                  coordinates ? std::optional(coordinates->names.dimensions) : std::nullopt);
    if (coordinates && attempt([&] { coordinates->require_usable(false); })) coordinates.reset();
  } else {
    if (!coordinates) throw Error(Code::invalid, Coordinates::advice(field));
    coordinates->require_usable(target.is_conservative());
    dimensions = coordinates->names.dimensions;
  }
  lost_names =
      names_along(field.attributes, field.record_shape().subspan(dimensions.first, dimensions.count), lookup);
}

std::vector<Dimension> Regridding::shape_of(std::vector<Dimension> source) const {
  source.insert(source.erase(source.begin() + dimensions.first, source.begin() + dimensions.end()),
                target.shape.begin(), target.shape.end());
  return source;
}

std::vector<Attribute> Regridding::attributes_of(std::vector<Attribute> source, Type type) const {
  describe_new_values(source, type, target.result_type(type), target.copies_values());
  remove_references(source, lost_names);
  remove_attributes(source, {"grid_mapping", "cell_measures", "mesh", "location"});
  if (!target.auxiliary.empty()) append_words(source, "coordinates", target.auxiliary);
  if (target.is_conservative() && text_of(source, "cell_methods").find("area:") == std::string::npos)
    append_words(source, "cell_methods", "area: mean");
  return source;
}

}  // namespace sluice::internal::client
