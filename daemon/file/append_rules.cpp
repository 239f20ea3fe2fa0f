#include "daemon/file/append_rules.hpp"

#include <algorithm>
#include <map>

#include "protocol/error.hpp"

namespace sluice::daemon {
namespace {

void merge(std::vector<Attribute>& file, const std::vector<Attribute>& before,
           const std::vector<Attribute>& after, bool of_variable) {
  // The fill value's meaning cannot have changed, and netCDF forbids touching it once there is data.
  const auto is_frozen = [&](const Attribute& attribute) {
    return of_variable && attribute.name == fill_attribute;
  };
  std::erase_if(file, [&](const Attribute& attribute) {
    return !is_frozen(attribute) && find_attribute(before, attribute.name) != nullptr &&
           find_attribute(after, attribute.name) == nullptr;
  });
  for (const Attribute& attribute : after) {
    if (!is_frozen(attribute)) set_attribute(file, attribute);
  }
}

}  // namespace

std::vector<std::int32_t> match_variables(const Schema& collection, const Schema& file) {
  const auto refuse = [](const Variable& variable, const auto&... parts) {
    return Error(Code::mismatch, "cannot append: variable ", quote(variable.name), parts...);
  };
  std::map<std::string_view, std::int32_t> unmatched;
  for (std::int32_t i = 0; i < std::ssize(file.variables); ++i) unmatched[file.variables[i].name] = i;
  std::vector<std::int32_t> positions;
  for (const Variable& ours : collection.variables) {
    const auto found = unmatched.extract(ours.name);
    if (!found) throw refuse(ours, " is not in the file");
    const Variable& theirs = file.variables[found.mapped()];
    if (theirs.type != ours.type || theirs.dimensions != ours.dimensions) {
      throw refuse(ours, " is ", name_of(theirs.type), describe(theirs.dimensions), " in the file, but ",
                   name_of(ours.type), describe(ours.dimensions), " in the collection");
    }
    if (theirs.fill() != ours.fill()) throw refuse(ours, " has another _FillValue in the file");
    positions.push_back(found.mapped());
  }
  for (const auto& [name, position] : unmatched) {
    if (file.variables[position].has_records())
      throw refuse(file.variables[position], " of the file is not in the collection");
  }
  return positions;
}

Schema with_attributes(Schema file, const std::vector<std::int32_t>& positions, const Schema& before,
                       const Schema& after) {
  merge(file.attributes, before.attributes, after.attributes, false);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    merge(file.variables[positions[i]].attributes, before.variables[i].attributes,
          after.variables[i].attributes, true);
  }
  return file;
}

}  // namespace sluice::daemon
