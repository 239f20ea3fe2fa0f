#include "daemon/core/files/append_rules.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "protocol/base/error.hpp"
#include "protocol/model/schema_rules.hpp"

namespace sluice::internal::daemon {
namespace {

void merge(std::vector<Attribute>& file, const std::vector<Attribute>& before,
           const std::vector<Attribute>& after, bool of_variable) {
  // The fill value cannot have changed, and netCDF forbids writing its attribute once the file has data.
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

std::optional<AttributeDifference> difference_in_meaning(const Variable& ours, const Variable& theirs) {
  const auto text = [](const Attribute* each) {
    if (each == nullptr) return std::string("none");
    return each->type == Type::text ? quote(each->text()) : describe_values(*each);
  };
  for (const std::string name : meaning_attributes) {
    const Attribute* own = find_attribute(ours.attributes, name);
    const Attribute* other = find_attribute(theirs.attributes, name);
    const bool must_be_on_both = name == meaning_attributes[0] || name == meaning_attributes[1];
    if (text(own) != text(other) && (must_be_on_both || (own != nullptr && other != nullptr)))
      return AttributeDifference{name, text(own), text(other)};
  }
  return std::nullopt;
}

void require_same_meaning(const Schema& collection, const Schema& file,
                          const std::vector<std::int32_t>& positions) {
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const auto difference = difference_in_meaning(collection.variables[i], file.variables[positions[i]]);
    if (!difference) continue;
    const auto& [attribute, ours, theirs] = *difference;
    throw Error(
        Code::mismatch, "cannot append: attribute ", quote(attribute), " of variable ",
        quote(collection.variables[i].name), " is ", theirs, " in the file, but ", ours, " in the collection",
        theirs.find(" since ") != std::string::npos ? "; for a stream, set 'epoch' to the file's date" : "");
  }
}

Schema with_new_variables(Schema file, const Schema& collection) {
  std::set<std::string> names;
  for (const Variable& variable : file.variables) names.insert(variable.name);
  for (const Variable& ours : collection.variables) {
    if (names.contains(ours.name)) continue;
    for (const Dimension& dimension : ours.dimensions) {
      const auto known = std::ranges::find_if(file.dimensions, [&](const Dimension& each) {
        return each.name == dimension.name || (each.length == unlimited && dimension.length == unlimited);
      });
      if (known == file.dimensions.end()) {
        file.dimensions.push_back(dimension);
      } else if (*known != dimension) {
        throw Error(Code::mismatch, "cannot add variable ", quote(ours.name), ": it needs the dimension ",
                    internal::describe({&dimension, 1}), ", but the file has ",
                    internal::describe({&*known, 1}));
      }
    }
    check_variable(ours, file.options.format);
    file.variables.push_back(ours);
  }
  return file;
}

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
    // An append must not round values more than the collection asks.
    if (file.options.format == Format::netcdf4)
      file.variables[positions[i]].encoding = after.variables[i].encoding;
  }
  return file;
}

}  // namespace sluice::internal::daemon
