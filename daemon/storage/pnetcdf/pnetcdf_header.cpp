#include "daemon/storage/pnetcdf/pnetcdf_header.hpp"

#include <pnetcdf.h>

#include <array>
#include <map>

#include "daemon/storage/pnetcdf/pnetcdf_status.hpp"
#include "protocol/base/error.hpp"
#include "protocol/model/schema_rules.hpp"

namespace sluice::internal::daemon::pnetcdf {
namespace {

using Name = std::array<char, NC_MAX_NAME + 1>;

std::vector<Attribute> read_attributes(int file, int variable, int count) {
  std::vector<Attribute> attributes;
  for (int i = 0; i < count; ++i) {
    Name name{};
    nc_type code = NC_NAT;
    MPI_Offset length = 0;
    check(ncmpi_inq_attname(file, variable, i, name.data()), "reading an attribute");
    check(ncmpi_inq_att(file, variable, name.data(), &code, &length), "reading an attribute");
    const Type type = type_from_code(code);
    Bytes values(length * size_of(type));
    if (length > 0) check(ncmpi_get_att(file, variable, name.data(), values.data()), "reading an attribute");
    attributes.push_back({name.data(), type, std::move(values)});
  }
  return attributes;
}

Variable read_variable(int file, int id, const std::vector<Dimension>& dimensions) {
  Name name{};
  nc_type code = NC_NAT;
  int rank = 0;
  int attributes = 0;
  check(ncmpi_inq_varndims(file, id, &rank), "reading a variable");
  std::vector<int> dimension_ids(rank);
  check(ncmpi_inq_var(file, id, name.data(), &code, nullptr, dimension_ids.data(), &attributes),
        "reading a variable");
  Variable variable{
      .name = name.data(), .type = type_from_code(code), .attributes = read_attributes(file, id, attributes)};
  for (const int dimension : dimension_ids) variable.dimensions.push_back(dimensions.at(dimension));
  return variable;
}

void change_attributes(int file, int variable, const std::vector<Attribute>& from,
                       const std::vector<Attribute>& to) {
  for (const Attribute& old : from) {
    if (find_attribute(to, old.name) != nullptr) continue;
    check(ncmpi_del_att(file, variable, old.name.c_str()), "removing attribute " + quote(old.name));
  }
  for (const Attribute& attribute : to) {
    const Attribute* old = find_attribute(from, attribute.name);
    if (old != nullptr && *old == attribute) continue;
    check(ncmpi_put_att(file, variable, attribute.name.c_str(), static_cast<nc_type>(attribute.type),
                        std::ssize(attribute.values) / size_of(attribute.type), attribute.values.data()),
          "writing attribute " + quote(attribute.name));
    int id = 0;
    Name stored{};
    check(ncmpi_inq_attid(file, variable, attribute.name.c_str(), &id), "reading an attribute");
    check(ncmpi_inq_attname(file, variable, id, stored.data()), "reading an attribute");
    check_stored_name("attribute", attribute.name, stored.data());
  }
}

}  // namespace

Schema read_header(int file) {
  int dimensions = 0;
  int variables = 0;
  int attributes = 0;
  int record_dimension = -1;
  int format = 0;
  check(ncmpi_inq(file, &dimensions, &variables, &attributes, &record_dimension), "reading the header");
  check(ncmpi_inq_format(file, &format), "reading the header");
  Schema schema{.attributes = read_attributes(file, NC_GLOBAL, attributes)};
  if (format != NC_FORMAT_CDF5)
    schema.options.format = format == NC_FORMAT_CDF2 ? Format::cdf2 : Format::cdf1;
  for (int id = 0; id < dimensions; ++id) {
    Name name{};
    MPI_Offset length = 0;
    check(ncmpi_inq_dim(file, id, name.data(), &length), "reading a dimension");
    schema.dimensions.push_back({name.data(), id == record_dimension ? unlimited : length});
  }
  for (int id = 0; id < variables; ++id)
    schema.variables.push_back(read_variable(file, id, schema.dimensions));
  return schema;
}

void change_header(int file, const Schema& from, const Schema& to) {
  std::map<std::string_view, int> dimension_ids;
  for (int id = 0; id < std::ssize(to.dimensions); ++id) {
    const auto& [name, length] = to.dimensions[id];
    dimension_ids[name] = id;
    if (id < std::ssize(from.dimensions)) continue;
    Name stored{};
    check(ncmpi_def_dim(file, name.c_str(), length, &dimension_ids[name]),
          "defining dimension " + quote(name));
    check(ncmpi_inq_dimname(file, dimension_ids[name], stored.data()), "reading a dimension");
    check_stored_name("dimension", name, stored.data());
  }
  change_attributes(file, NC_GLOBAL, from.attributes, to.attributes);
  for (int id = 0; id < std::ssize(to.variables); ++id) {
    const Variable& variable = to.variables[id];
    if (id < std::ssize(from.variables)) {
      change_attributes(file, id, from.variables[id].attributes, variable.attributes);
      continue;
    }
    std::vector<int> ids;
    for (const Dimension& dimension : variable.dimensions) ids.push_back(dimension_ids.at(dimension.name));
    int made = 0;
    check(ncmpi_def_var(file, variable.name.c_str(), static_cast<nc_type>(variable.type),
                        static_cast<int>(ids.size()), ids.data(), &made),
          "defining variable " + quote(variable.name));
    Name stored{};
    check(ncmpi_inq_varname(file, made, stored.data()), "reading a variable");
    check_stored_name("variable", variable.name, stored.data());
    change_attributes(file, made, {}, variable.attributes);
  }
}

std::int64_t attribute_bytes(const Schema& schema) {
  // Each attribute has a name with its length, a type, and values with their count. Each part is padded to
  // four bytes.
  const std::int64_t count_bytes = schema.options.format == Format::cdf5 ? 8 : 4;
  std::int64_t sum = 0;
  const auto add = [&](const std::vector<Attribute>& attributes) {
    for (const auto& [name, type, values] : attributes) {
      sum += 2 * count_bytes + 4 + round_up(std::ssize(name), 4) + round_up(std::ssize(values), 4);
    }
  };
  add(schema.attributes);
  for (const Variable& variable : schema.variables) add(variable.attributes);
  return sum;
}

}  // namespace sluice::internal::daemon::pnetcdf
