#include "daemon/file/netcdf4_definitions.hpp"

#include <netcdf.h>
#include <netcdf_filter.h>
#include <netcdf_meta.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "daemon/back/group_header.hpp"
#include "daemon/file/netcdf4_header.hpp"
#include "daemon/file/zstd_filter.hpp"
#include "protocol/chunking.hpp"
#include "protocol/error.hpp"

namespace sluice::daemon::netcdf4 {
namespace {

/// A smaller chunk is not worth its entry in the index, let alone a filter.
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
  }
}

/// The variables that say where or when other values lie, which CF forbids to quantize.
std::set<std::string> coordinates_of(const Schema& schema) {
  std::set<std::string> names;
  for (const Dimension& dimension : schema.dimensions) names.insert(dimension.name);
  for (const Variable& variable : schema.variables) {
    for (std::string& name :
         named_in(variable.attributes,
                  {"coordinates", "bounds", "climatology", "grid_mapping", "cell_measures", "formula_terms"}))
      names.insert(std::move(name));
    const std::string units = lowercase(text_of(variable.attributes, "units"));
    const bool is_angle =
        units.starts_with("degree") && (units.ends_with("north") || units.ends_with("east"));
    if (is_angle || units.find(" since ") != std::string::npos ||
        find_attribute(variable.attributes, "axis") != nullptr)
      names.insert(variable.name);
  }
  return names;
}

bool may_quantize(const Variable& variable) {
  // netCDF-C spares the fill value alone, and would round any other marker into a value.
  const Attribute* marker = find_attribute(variable.attributes, "missing_value");
  const int most_digits = variable.type == Type::f32 ? 7 : 15;
  return is_float(variable.type) && variable.encoding.significant_digits.value_or(0) > 0 &&
         variable.encoding.significant_digits <= most_digits &&
         (marker == nullptr || marker->values == variable.fill());
}

/// Tells whether the chunks are large enough to compress.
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

int define_rounding(int file, int id, const Variable& variable) {
  const int digits = variable.encoding.significant_digits.value();
  // In older releases, the rounding by digits makes a zero of NaN.
  if (100 * NC_VERSION_MAJOR + NC_VERSION_MINOR >= 410)
    return nc_def_var_quantize(file, id, NC_QUANTIZE_GRANULARBR, digits);
  const auto bits = static_cast<int>(std::ceil(digits * std::log2(10)));
  return bits < (variable.type == Type::f32 ? 23 : 52)
             ? nc_def_var_quantize(file, id, NC_QUANTIZE_BITROUND, bits)
             : NC_NOERR;
}

void define_variable(int file, const Variable& variable, bool is_shared, bool is_coordinate) {
  const std::string what = "defining variable " + quote(variable.name);
  std::vector<int> ids;
  for (const Dimension& dimension : variable.dimensions)
    check(nc_inq_dimid(file, dimension.name.c_str(), &ids.emplace_back()), what);
  int id = 0;
  check(nc_def_var(file, variable.name.c_str(), static_cast<nc_type>(variable.type),
                   static_cast<int>(ids.size()), ids.data(), &id),
        what);
  const bool wants_filters = variable.encoding.compression.value_or(Compression::none) != Compression::none;
  const bool is_chunked = variable.has_records() || (wants_filters && !ids.empty());
  const bool is_filtered = is_chunked && define_chunks(file, id, variable, is_shared) && wants_filters;
  if (is_filtered) define_filters(file, id, variable);
  const bool is_quantized = may_quantize(variable) && !is_coordinate && !ids.empty();
  // Every cell gets written, so HDF5 need not fill. But only a variable that it may fill keeps its fill value
  // from being quantized, and a filtered one costs nothing to fill.
  if (!is_quantized && !is_filtered) check(nc_def_var_fill(file, id, NC_NOFILL, nullptr), what);
  put_attributes(file, id, {}, variable.attributes);
  if (is_quantized) check(define_rounding(file, id, variable), what);
}

}  // namespace

void change_header(int file, const Schema& from, const Schema& to) {
  for (const auto& [name, length] : std::span(to.dimensions).subspan(from.dimensions.size())) {
    int id = 0;
    check(nc_def_dim(file, name.c_str(), length, &id), "defining dimension " + quote(name));
  }
  put_attributes(file, NC_GLOBAL, from.attributes, to.attributes);
  for (int id = 0; id < std::ssize(from.variables); ++id)
    put_attributes(file, id, from.variables[id].attributes, to.variables[id].attributes);
  const std::set<std::string> coordinates = coordinates_of(to);
  const bool is_shared = !members_of(to).empty();
  for (const Variable& variable : std::span(to.variables).subspan(from.variables.size()))
    define_variable(file, variable, is_shared, coordinates.contains(variable.name));
}

}  // namespace sluice::daemon::netcdf4
