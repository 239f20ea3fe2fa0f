#include "protocol/streams/field_rules.hpp"

#include <set>

namespace sluice::internal {

Expression DerivedRule::parsed_expression() const {
  try {
    return parse_expression(expression.text);
  } catch (const ExpressionError& error) {
    throw Error(error.code(), expression.place(error.offset()), ": ", error.what(), " (at character ",
                error.offset() + 1, " of ", quote(expression.text.substr(0, 200)), ')');
  }
}

std::vector<Located> DerivedRule::operands() const {
  std::vector<Located> result{field, weights, levels ? levels->coordinate : Located{}};
  std::erase_if(result, std::mem_fn(&Located::empty));
  if (expression.empty()) return result;
  for (const auto& [operand, at] : parsed_expression().operands) {
    result.push_back({operand, expression.source, expression.line,
                      expression.column + static_cast<std::int32_t>(at), expression.key});
  }
  return result;
}

Timing DerivedRule::timing() const {
  return {.every = every.value(), .offset = offset.value_or(Timing{}.offset)};
}

std::string DerivedRule::text() const {
  if (!expression.empty()) return printable(join(split_words(expression.text), " "));
  if (levels) return cat(quote(field.text), " on ", levels->text());
  if (!grid.empty()) return cat(quote(field.text), " on the grid ", quote(grid.text));
  return cat(name_of(operation.value()), " of ", quote(field.text), ' ',
             every ? timing().windows_text() : "over " + printable(join(over, ", ")),
             weights.empty() ? "" : ", weighted by " + quote(weights.text));
}

std::vector<std::string> regrid_method_names() { return {"conservative", "bilinear", "nearest"}; }
std::string name_of(RegridMethod method) {
  return regrid_method_names().at(static_cast<std::size_t>(method));
}
std::vector<std::string> interpolation_names() { return {"linear", "previous", "nearest"}; }
std::vector<std::string> outside_names() { return {"error", "hold", "cycle"}; }

std::string GridRule::text() const {
  if (!map_file.empty()) return "the target of the map file " + quote(map_file);
  std::vector<std::string> parts;
  for (const auto& [station, latitude, longitude] : stations)
    parts.push_back(cat(quote(station), " at ", latitude, " N ", longitude, " E"));
  if (stations.empty()) parts.push_back(cat(latitudes, " latitudes by ", longitudes, " longitudes"));
  if (!region.empty())
    parts.push_back(
        cat("from ", region[0], " to ", region[1], " N and ", region[2], " to ", region[3], " E"));
  return cat(join(parts, ", "), ", by the method ", name_of(method()));
}

std::vector<Located> FieldRules::model_fields_of(std::vector<Located> names) const {
  std::vector<Located> result;
  std::set<std::string> seen;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!seen.insert(names[i].text).second) continue;
    if (const DerivedRule* rule = find_rule(derived, names[i].text)) {
      std::ranges::move(rule->operands(), std::back_inserter(names));
    } else {
      result.push_back(names[i]);
    }
  }
  return result;
}

std::vector<Located> operands_of(const OutputRule& output) {
  std::vector<Located> result{
      {output.field}, output.weights, output.levels ? output.levels->coordinate : Located{}};
  std::erase_if(result, std::mem_fn(&Located::empty));
  return result;
}

}  // namespace sluice::internal
