#include "daemon/storage/netcdf4/netcdf4_definitions.hpp"

#include <netcdf.h>
#include <netcdf_filter.h>

#include <algorithm>
#include <array>
#include <set>

#include "daemon/core/files/group_header.hpp"
#include "daemon/storage/netcdf4/netcdf4_header.hpp"
#include "daemon/storage/netcdf4/netcdf4_rounding.hpp"
#include "daemon/storage/netcdf4/zstd_filter.hpp"
#include "protocol/base/error.hpp"
#include "protocol/model/chunking.hpp"
#include "protocol/model/schema_rules.hpp"
#include "protocol/model/string_variables.hpp"
#include "protocol/netcdf/values.hpp"

namespace sluice::internal::daemon::netcdf4 {
namespace {

using netcdf::check;
using StoredName = std::array<char, NC_MAX_NAME + 1>;

/// A smaller chunk is not worth its entry in the index, and even less worth compressing.
constexpr std::int64_t least_chunk_bytes = 4 * kib;

void put_attributes(int file, int variable, const std::vector<Attribute>& from,
                    const std::vector<Attribute>& to) {
  for (const Attribute& old : from) {
    if (find_attribute(to, old.name) == nullptr)
      check(nc_del_att(file, variable, old.name.c_str()), "removing attribute " + quote(old.name));
  }
  for (const Attribute& attribute : to) {
    if (std::ranges::count(from, attribute) > 0) continue;
    check(nc_put_att(file, variable, attribute.name.c_str(), static_cast<nc_type>(attribute.type),
                     attribute.values.size() / size_of(attribute.type), attribute.values.data()),
          "writing attribute " + quote(attribute.name));
    int id = 0;
    StoredName stored{};
    check(nc_inq_attid(file, variable, attribute.name.c_str(), &id), "reading an attribute");
    check(nc_inq_attname(file, variable, id, stored.data()), "reading an attribute");
    check_stored_name("attribute", attribute.name, stored.data());
  }
}

/// These attributes mark characters as strings. A string variable does not need them, and xarray fails on
/// strings that have an _Encoding.
std::vector<Attribute> without_string_attributes(std::vector<Attribute> attributes) {
  for (const Attribute& each : string_attributes()) std::erase(attributes, each);
  return attributes;
}

void change_attributes(int file, int id, const std::vector<Attribute>& before, std::vector<Attribute> after) {
  nc_type code = NC_NAT;
  check(nc_inq_vartype(file, id, &code), "reading a variable");
  keep_rounding_attribute(before, after);
  const auto [from, to] = stored_change(before, std::move(after), code == NC_STRING);
  put_attributes(file, id, from, to);
}

/// A dimension that only gives the length of strings is left out of the file.
void define_dimensions(int file, const Schema& from, const Schema& to) {
  std::set<std::string> of_strings;
  std::set<std::string> in_file;
  for (std::size_t i = 0; i < to.variables.size(); ++i) {
    const Variable& variable = to.variables[i];
    for (const Dimension& each : variable.dimensions) {
      if (holds_strings(variable) && &each == &variable.dimensions.back()) {
        of_strings.insert(each.name);
      } else if (i >= from.variables.size()) {
        in_file.insert(each.name);
      }
    }
  }
  for (const auto& [name, length] : to.dimensions) {
    int id = 0;
    if (nc_inq_dimid(file, name.c_str(), &id) != NC_NOERR) {
      if (of_strings.contains(name) && !in_file.contains(name)) continue;
      check(nc_def_dim(file, name.c_str(), length, &id), "defining dimension " + quote(name));
    }
    StoredName stored{};
    check(nc_inq_dimname(file, id, stored.data()), "reading a dimension");
    check_stored_name("dimension", name, stored.data());
  }
}

/// Returns whether the chunks are large enough to compress.
bool define_chunks(int file, int id, Variable variable, bool is_shared) {
  if (const auto axis = is_shared ? member_axis_of(variable) : std::nullopt)
    variable.dimensions[*axis + (variable.has_records() ? 1 : 0)].length = 1;
  const std::vector<std::int64_t> shape = Chunking(variable).shape();
  std::vector<std::size_t> lengths(shape.begin(), shape.end());
  const std::int64_t size_bytes = variable.geometry().size_bytes();
  if (variable.has_records())
    lengths.insert(lengths.begin(), std::max<std::int64_t>(1, least_chunk_bytes / size_bytes));
  check(nc_def_var_chunking(file, id, NC_CHUNKED, lengths.data()),
        "chunking variable " + quote(variable.name));
  return size_bytes > least_chunk_bytes / 2;
}

void define_filters(int file, int id, const Variable& variable) {
  const std::string what = "compressing variable " + quote(variable.name);
  const auto& level = variable.encoding.level;
  if (variable.encoding.compression == Compression::deflate)
    return check(nc_def_var_deflate(file, id, 1, 1, std::min(level.value_or(1), 9)), what);
  check(nc_def_var_deflate(file, id, 1, 0, 0), what);
  const auto parameter = static_cast<unsigned>(level.value_or(3));
  check(nc_def_var_filter(file, id, zstd_filter, 1, &parameter), what);
}

int declare_variable(int file, const std::string& name, nc_type code, std::span<const Dimension> dimensions) {
  const std::string what = "defining variable " + quote(name);
  std::vector<int> ids;
  for (const Dimension& dimension : dimensions)
    check(nc_inq_dimid(file, dimension.name.c_str(), &ids.emplace_back()), what);
  int id = 0;
  StoredName stored{};
  check(nc_def_var(file, name.c_str(), code, static_cast<int>(ids.size()), ids.data(), &id), what);
  check(nc_inq_varname(file, id, stored.data()), what);
  check_stored_name("variable", name, stored.data());
  return id;
}

void define_strings(int file, const Variable& variable) {
  const auto dimensions = std::span(variable.dimensions).first(variable.dimensions.size() - 1);
  const int id = declare_variable(file, variable.name, NC_STRING, dimensions);
  put_attributes(file, id, {}, without_string_attributes(variable.attributes));
  put_attributes(file, id, {}, {string_dimension_attribute(variable)});
}

void define_variable(int file, const Variable& variable, bool is_shared, int digits) {
  if (holds_strings(variable)) return define_strings(file, variable);
  const int id =
      declare_variable(file, variable.name, static_cast<nc_type>(variable.type), variable.dimensions);
  const bool wants_filters = variable.encoding.compression.value_or(Compression::none) != Compression::none;
  const bool is_chunked = variable.has_records() || (wants_filters && !variable.dimensions.empty());
  const bool is_filtered = is_chunked && define_chunks(file, id, variable, is_shared) && wants_filters;
  if (is_filtered) define_filters(file, id, variable);
  // Every cell gets written, so HDF5 need not fill. A filtered variable costs nothing to fill.
  if (!is_filtered)
    check(nc_def_var_fill(file, id, NC_NOFILL, nullptr), "defining variable " + quote(variable.name));
  put_attributes(file, id, {},
                 digits > 0 ? with_rounding_attribute(variable.attributes, digits) : variable.attributes);
}

void change_header(int file, const Schema& from, const Schema& to) {
  define_dimensions(file, from, to);
  put_attributes(file, NC_GLOBAL, from.attributes, to.attributes);
  for (int id = 0; id < std::ssize(from.variables); ++id)
    change_attributes(file, id, from.variables[id].attributes, to.variables[id].attributes);
  const std::vector<int> digits = wanted_digits(to);
  const bool is_shared = !members_of(to).empty();
  for (std::size_t id = from.variables.size(); id < to.variables.size(); ++id)
    define_variable(file, to.variables[id], is_shared, digits[id]);
}

}  // namespace

void write_header(os::Descriptor file, const Schema& wanted) {
  register_zstd_filter();
  const bool is_new = file.size_bytes() == 0;
  const Schema present = is_new ? Schema{} : read_header(file).schema;
  netcdf::File opened(std::move(file), is_new ? NC_NETCDF4 : NC_WRITE);
  if (!is_new) check(nc_redef(opened.id()), "changing the header");
  change_header(opened.id(), present, wanted);
  opened.close();
}

bool needs_netcdf(const Schema& from, const Schema& to) {
  // netCDF-C ties a fill value to its dataset, and normalises names that are not ASCII.
  const auto changes_special = [&](const std::vector<Attribute>& before,
                                   const std::vector<Attribute>& after) {
    return std::ranges::any_of(after, [&](const Attribute& each) {
      if (each.name == fill_attribute) return std::ranges::count(before, each) == 0;
      return std::ranges::any_of(each.name, [](unsigned char byte) { return byte > 127; }) &&
             find_attribute(before, each.name) == nullptr;
    });
  };
  return from.dimensions != to.dimensions || changes_special(from.attributes, to.attributes) ||
         !std::ranges::equal(from.variables, to.variables, std::not_fn(changes_special),
                             &Variable::attributes, &Variable::attributes);
}

std::pair<std::vector<Attribute>, std::vector<Attribute>> stored_change(std::vector<Attribute> from,
                                                                        std::vector<Attribute> to,
                                                                        bool holds_strings) {
  if (!holds_strings) return {std::move(from), std::move(to)};
  return {without_string_attributes(std::move(from)), without_string_attributes(std::move(to))};
}

}  // namespace sluice::internal::daemon::netcdf4
