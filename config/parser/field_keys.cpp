#include "config/parser/field_keys.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "config/parser/common_keys.hpp"
#include "config/parser/shell_words.hpp"
#include "protocol/model/schema_rules.hpp"

namespace sluice::internal::config {
namespace {

/// A section whose keys are the names of rules. It keeps the rules sorted.
template <class Rule>
Key rules_section(const std::string& name, std::string meaning, std::string kind, std::vector<Rule>& rules,
                  std::vector<Key> (*keys_of_rule)(Rule&)) {
  const auto entry = [&rules, kind = std::move(kind), keys_of_rule](const std::string& own) {
    check_name(kind, own);
    auto found = std::ranges::lower_bound(rules, own, {}, &Rule::name);
    if (found == rules.end() || found->name != own) found = rules.insert(found, Rule{.name = own});
    if (std::ssize(rules) > limits::derived_fields)
      throw Error(Code::limit, "too many entries: the limit is ", limits::derived_fields);
    Key key = section(own, cat("One ", kind, '.'), keys_of_rule(*found));
    key.on_enter = [&rule = *found](const std::string& place) {
      if (rule.place.empty()) rule.place = place;
    };
    return key;
  };
  return {.name = name, .help = {std::move(meaning)}, .named = entry};
}

std::vector<Key> derived_keys(DerivedRule& rule) {
  const Key over{.name = "over",
                 .help = {"The dimensions to reduce over."},
                 .item =
                     [&rule] {
                       return value("over", rule.over.emplace_back(), name_parser("dimension"),
                                    {"A dimension.", "lat"});
                     },
                 .on_enter = [&rule](const std::string&) { rule.over.clear(); }};
  return {located("expr", rule.expression, {"An expression of other fields.", "sqrt(U^2 + V^2)"}),
          located("field", rule.field, {"The field that it is made from.", "U"}),
          value("every", rule.every, parse_every, {"The length of a window.", "6 h"}),
          value("offset", rule.offset, parse_offset, {"Moves the edges of the windows.", "1 h"}),
          over,
          operation_key(rule.operation),
          weights_key(rule.weights),
          levels_section(rule.levels),
          grid_key(rule.grid),
          attributes_section(rule.attributes)};
}

Key method_key(std::optional<RegridMethod>& method) {
  const auto parse = [](std::string_view text) {
    return static_cast<RegridMethod>(parse_choice(text, regrid_method_names()));
  };
  return value("method", method, parse, {"How to regrid.", "bilinear", regrid_method_names()});
}

Key map_file_key(std::string& path) {
  return value("weights", path, [](std::string_view text) { return parse_text(expand_path(text, false)); },
               {"A map file from ESMF, NCO, TempestRemap or CDO.", "map.nc"});
}

Key station_key(std::vector<Station>& stations, const std::string& name) {
  return numbers(name, {"Its latitude and longitude, in degrees.", "59.9 10.7"},
                 [&stations, name](const std::vector<double>& at) {
                   if (at.size() != 2 || std::abs(at[0]) > 90 || std::abs(at[1]) > 360)
                     throw Error(Code::invalid,
                                 "expected [latitude, longitude] in degrees, with a latitude from -90 to 90");
                   const auto found = std::ranges::find(stations, name, &Station::name);
                   (found == stations.end() ? stations.emplace_back() : *found) =
                       Station{parse_text(name), at[0], at[1]};
                 });
}

std::vector<Key> grid_keys(GridRule& rule) {
  const auto parse_count = [](std::string_view text) { return parse_integer(text, 1, limits::grid_points); };
  const auto set_region = [&rule](std::vector<double> edges) {
    if (edges.size() != 4 || edges[0] < -90 || edges[0] >= edges[1] || edges[1] > 90 ||
        edges[2] == edges[3] || std::abs(edges[3] - edges[2]) > 360 || std::abs(edges[2]) > 360)
      throw Error(Code::invalid, "expected [south, north, west, east] in degrees, with south below north");
    rule.region = std::move(edges);
  };
  return {value("lat", rule.latitudes, parse_count, {"The number of cells from pole to pole.", "90"}),
          value("lon", rule.longitudes, parse_count, {"The number of cells around the globe.", "180"}),
          numbers("region", {"South, north, west and east, in degrees.", "30 70 -10 40"}, set_region),
          {.name = "points",
           .help = {"Stations, by name."},
           .named = [&rule](const std::string& name) { return station_key(rule.stations, name); }},
          method_key(rule.given_method),
          map_file_key(rule.map_file)};
}

std::vector<Key> input_keys(InputRule& rule) {
  return {value("path", rule.path, parse_path,
                {"A file, or a template with {start:FORMAT}.", "sst_{start:%Y}.nc"}),
          value("variable", rule.variable, parse_text, {"Its name in the files.", "tos"}),
          value("units", rule.units, parse_text, {"The true units of the files' values.", "degC"}),
          choice("interpolate", rule.interpolation, interpolation_names(),
                 "What a time between two records gets."),
          choice("outside", rule.outside, outside_names(), "What a time beyond the data gets."),
          method_key(rule.method),
          map_file_key(rule.map_file)};
}

}  // namespace

Key derived_section(std::vector<DerivedRule>& rules) {
  return rules_section("derived", "Fields that are made from others.", "field", rules, derived_keys);
}

Key grids_section(std::vector<GridRule>& rules) {
  return rules_section("grids", "Grids and stations to regrid to.", "grid", rules, grid_keys);
}

Key inputs_section(std::vector<InputRule>& rules) {
  return rules_section("inputs", "Fields that sluice_get reads from files.", "input", rules, input_keys);
}

}  // namespace sluice::internal::config
