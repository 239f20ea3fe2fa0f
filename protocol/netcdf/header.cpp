#include "protocol/netcdf/header.hpp"

#include <netcdf.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "protocol/base/error.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/model/string_variables.hpp"

namespace sluice::internal::netcdf {
namespace {

/// This has extra space, because netCDF-C writes stray bytes after a variable's or dimension's name of the
/// greatest length.
using Name = std::array<char, std::size_t{2} * NC_MAX_NAME>;
std::string text_in(const Name& name) { return std::string(name.data()).substr(0, NC_MAX_NAME); }

/// Returns the ids from one of netCDF's listing calls. It makes the call twice, first to get their number.
template <class List>
std::vector<int> ids_from(const List& list) {
  int count = 0;
  check(list(&count, nullptr), "reading the header");
  std::vector<int> ids(count);
  if (count > 0) check(list(&count, ids.data()), "reading the header");
  return ids;
}

/// Reads an attribute of strings as text, with one string on each line.
Bytes read_strings(int group, int variable, const char* name, std::size_t count) {
  std::vector<char*> strings(count);
  if (count > 0) check(nc_get_att_string(group, variable, name, strings.data()), "reading an attribute");
  std::vector<std::string> lines;
  for (const char* each : strings) lines.emplace_back(each != nullptr ? each : "");
  nc_free_string(count, strings.data());
  const std::string text = join(lines, "\n");
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

/// Returns nothing for a compound, an opaque or a variable-length type.
std::optional<Type> type_of(int group, nc_type code) {
  if (code == NC_STRING) return Type::text;
  if (code < NC_STRING) return type_from_code(code);
  nc_type base = NC_NAT;
  int kind = 0;
  check(nc_inq_user_type(group, code, nullptr, nullptr, &base, nullptr, &kind), "reading a type");
  return kind == NC_ENUM ? std::optional(type_from_code(base)) : std::nullopt;
}

/// Records the meanings of an enum's values in CF's flag attributes.
void add_flags(Variable& variable, int group, nc_type code) {
  if (find_attribute(variable.attributes, "flag_meanings") != nullptr) return;
  std::size_t count = 0;
  check(nc_inq_enum(group, code, nullptr, nullptr, nullptr, &count), "reading a type");
  Attribute values{"flag_values", variable.type, Bytes(count * size_of(variable.type))};
  std::vector<std::string> meanings;
  for (std::size_t i = 0; i < count; ++i) {
    Name name{};
    check(nc_inq_enum_member(group, code, static_cast<int>(i), name.data(),
                             &values.values[i * size_of(variable.type)]),
          "reading a type");
    meanings.push_back(join(split_words(name.data()), "_"));
  }
  set_attribute(variable.attributes, std::move(values));
  set_attribute(variable.attributes, Attribute::of_text("flag_meanings", join(meanings, " ")));
}

void show_as_characters(Variable& variable, StoredVariable& stored) {
  std::vector<Attribute>& attributes = variable.attributes;
  stored.declared_dimension = text_of(attributes, string_dimension_attribute);
  // The _FillValue of a variable of characters must be one character, so a string that marks missing cells
  // moves to missing_value.
  if (find_attribute(attributes, fill_attribute) != nullptr) {
    std::vector<std::string> markers{text_of(attributes, fill_attribute)};
    if (find_attribute(attributes, "missing_value") != nullptr &&
        text_of(attributes, "missing_value") != markers[0])
      markers.push_back(text_of(attributes, "missing_value"));
    set_attribute(attributes, Attribute::of_text("missing_value", join(markers, "\n")));
  }
  std::erase_if(attributes, [](const Attribute& each) {
    return each.name == fill_attribute || each.name == string_dimension_attribute;
  });
  for (const Attribute& each : string_attributes()) {
    if (find_attribute(attributes, each.name) == nullptr) attributes.push_back(each);
  }
  variable.dimensions.emplace_back();
}

class ContentsReader {
 public:
  Contents read(int file) && {
    read_group(file, "");
    return std::move(contents_);
  }

 private:
  std::vector<Attribute> read_attributes(int group, int variable, const std::string& prefix = {}) {
    int count = 0;
    check(nc_inq_varnatts(group, variable, &count), "reading an attribute");
    std::vector<Attribute> attributes;
    for (int i = 0; i < count; ++i) {
      Name name{};
      nc_type code = NC_NAT;
      std::size_t length = 0;
      check(nc_inq_attname(group, variable, i, name.data()), "reading an attribute");
      check(nc_inq_att(group, variable, name.data(), &code, &length), "reading an attribute");
      const auto type = type_of(group, code);
      if (!type) {
        contents_.unreadable_attributes.push_back(prefix + name.data());
        continue;
      }
      Bytes values = code == NC_STRING ? read_strings(group, variable, name.data(), length)
                                       : Bytes(length * size_of(*type));
      if (code != NC_STRING && length > 0)
        check(nc_get_att(group, variable, name.data(), values.data()), "reading an attribute");
      attributes.push_back({prefix + name.data(), *type, std::move(values)});
    }
    return attributes;
  }

  /// Unlike variables and attributes, dimensions in groups get no prefix.
  void read_group(int group, const std::string& prefix) {
    if (std::ssize(prefix) > limits::path_bytes) throw Error(Code::limit, "its groups are nested too deeply");
    const auto unlimited =
        ids_from([&](int* count, int* ids) { return nc_inq_unlimdims(group, count, ids); });
    for (const int id : ids_from([&](int* count, int* ids) { return nc_inq_dimids(group, count, ids, 0); })) {
      Name name{};
      std::size_t length = 0;
      check(nc_inq_dim(group, id, name.data(), &length), "reading a dimension");
      if (length > limits::variable_bytes)
        throw Error(Code::limit, "dimension ", quote(name.data()), " is too long");
      dimensions_[id] = contents_.header.dimensions.emplace_back(
          Dimension{text_in(name), static_cast<std::int64_t>(length)});
      if (std::ranges::count(unlimited, id) == 0) continue;
      contents_.header.unlimited_dimensions.push_back(dimensions_[id].name);
      unlimited_.insert(id);
    }
    for (Attribute& attribute : read_attributes(group, NC_GLOBAL, prefix))
      contents_.header.attributes.push_back(std::move(attribute));
    for (const int id : ids_from([&](int* count, int* ids) { return nc_inq_varids(group, count, ids); }))
      read_variable(group, id, prefix);
    for (const int child : ids_from([&](int* count, int* ids) { return nc_inq_grps(group, count, ids); })) {
      Name name{};
      check(nc_inq_grpname(child, name.data()), "reading a group");
      contents_.has_groups = true;
      read_group(child, prefix + name.data() + '/');
    }
  }

  void read_variable(int group, int id, const std::string& prefix) {
    Name name{};
    nc_type code = NC_NAT;
    int rank = 0;
    std::array<int, NC_MAX_VAR_DIMS> own{};
    check(nc_inq_var(group, id, name.data(), &code, &rank, own.data(), nullptr), "reading a variable");
    const auto dimensions = std::span(own).first(rank);
    const auto type = type_of(group, code);
    if (!type || !std::ranges::all_of(dimensions, [&](int each) { return dimensions_.contains(each); })) {
      contents_.header.unreadable_variables.push_back(prefix + text_in(name));
      return;
    }
    Variable variable{
        .name = prefix + text_in(name), .type = *type, .attributes = read_attributes(group, id)};
    StoredVariable stored{.group = group, .id = id, .is_string = code == NC_STRING};
    for (const int dimension : dimensions) {
      if (unlimited_.contains(dimension)) stored.unlimited.push_back(variable.dimensions.size());
      variable.dimensions.push_back(dimensions_.at(dimension));
    }
    if (code == NC_STRING) show_as_characters(variable, stored);
    if (code > NC_STRING) add_flags(variable, group, code);
    contents_.header.variables.push_back(std::move(variable));
    contents_.stored.push_back(std::move(stored));
  }

  Contents contents_;
  std::map<int, Dimension> dimensions_;
  std::set<int> unlimited_;
};

}  // namespace

void check(int status, std::string_view what) {
  if (status != NC_NOERR) throw Error(Code::io, what, " failed in netCDF-C: ", nc_strerror(status));
}

Contents read_contents(int file) { return ContentsReader().read(file); }

}  // namespace sluice::internal::netcdf
