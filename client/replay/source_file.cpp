#include "client/replay/source_file.hpp"

#include <netcdf.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <numeric>
#include <span>
#include <stdexcept>

namespace sluice::replay {
namespace {

using Name = std::array<char, NC_MAX_NAME + 1>;

}  // namespace

std::int64_t product(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

void SourceFile::check(int status, const std::string& what) const {
  if (status != NC_NOERR)
    throw std::runtime_error("cannot read " + what + "'" + path_ + "': " + nc_strerror(status));
}

void SourceFile::refuse(const std::string& what) const {
  throw std::runtime_error("'" + path_ + "' has " + what + ", which CDF files cannot hold");
}

SourceFile::SourceFile(std::string path) : path_(std::move(path)) {
  // As an absolute path it cannot be taken for a URL.
  check(nc_open(std::filesystem::absolute(path_).lexically_normal().c_str(), NC_NOWRITE, &id_), "");
  read_header();
}

SourceFile::~SourceFile() { nc_close(id_); }

void SourceFile::read_header() {
  int count = 0;
  check(nc_inq_grps(id_, &count, nullptr), "");
  if (count > 0) refuse("groups");
  check(nc_inq_unlimdims(id_, &count, nullptr), "");
  if (count > 1) refuse("several unlimited dimensions");
  int unlimited = -1;
  check(nc_inq_unlimdim(id_, &unlimited), "");
  check(nc_inq_ndims(id_, &count), "");
  std::vector<int> dimension_ids(count);
  check(nc_inq_dimids(id_, &count, dimension_ids.data(), 0), "");
  for (const int id : dimension_ids) {
    Name name{};
    std::size_t length = 0;
    check(nc_inq_dim(id_, id, name.data(), &length), "");
    dimensions_.push_back({name.data(), static_cast<std::int64_t>(length), id == unlimited});
  }
  check(nc_inq_nvars(id_, &count), "");
  for (int id = 0; id < count; ++id) variables_.push_back(read_variable(id, dimension_ids));
  attributes_ = read_attributes(NC_GLOBAL);
}

SourceVariable SourceFile::read_variable(int id, const std::vector<int>& dimension_ids) const {
  Name name{};
  std::array<int, NC_MAX_VAR_DIMS> own{};
  SourceVariable variable{.id = id, .attributes = read_attributes(id)};
  int rank = 0;
  check(nc_inq_var(id_, id, name.data(), &variable.type, &rank, own.data(), nullptr), "");
  variable.name = name.data();
  if (variable.type > NC_UINT64) refuse("the string or user-defined variable '" + variable.name + "'");
  std::size_t size_bytes = 0;
  check(nc_inq_type(id_, variable.type, nullptr, &size_bytes), "");
  variable.element_bytes = static_cast<std::int64_t>(size_bytes);
  for (int d = 0; d < rank; ++d) {
    const SourceDimension& dimension =
        dimensions_.at(std::ranges::find(dimension_ids, own.at(d)) - dimension_ids.begin());
    if (dimension.is_unlimited && d > 0)
      refuse("the variable '" + variable.name + "' with its unlimited dimension not first");
    if (dimension.is_unlimited) {
      variable.record_dimension = dimension.name;
    } else {
      variable.names.push_back(dimension.name);
      variable.shape.push_back(dimension.length);
    }
  }
  return variable;
}

std::vector<SourceAttribute> SourceFile::read_attributes(int variable) const {
  int count = 0;
  check(nc_inq_varnatts(id_, variable, &count), "");
  std::vector<SourceAttribute> attributes(count);
  for (int i = 0; i < count; ++i) {
    SourceAttribute& attribute = attributes[i];
    Name name{};
    std::size_t length = 0;
    check(nc_inq_attname(id_, variable, i, name.data()), "");
    check(nc_inq_att(id_, variable, name.data(), &attribute.type, &length), "");
    attribute.name = name.data();
    if (attribute.type == NC_STRING && length == 1) {  // One string is text.
      char* text = nullptr;
      check(nc_get_att_string(id_, variable, name.data(), &text), "");
      const auto bytes = std::as_bytes(std::span(std::string_view(text != nullptr ? text : "")));
      attribute = {attribute.name, NC_CHAR, std::ssize(bytes), {bytes.begin(), bytes.end()}};
      nc_free_string(1, &text);
      continue;
    }
    if (attribute.type > NC_UINT64)
      refuse("the list of strings or user-defined attribute '" + attribute.name + "'");
    std::size_t size_bytes = 0;
    check(nc_inq_type(id_, attribute.type, nullptr, &size_bytes), "");
    attribute.count = static_cast<std::int64_t>(length);
    attribute.values.resize(length * size_bytes);
    if (length > 0) check(nc_get_att(id_, variable, name.data(), attribute.values.data()), "");
  }
  return attributes;
}

std::int64_t SourceFile::records() const {
  const auto found = std::ranges::find_if(dimensions_, &SourceDimension::is_unlimited);
  return found == dimensions_.end() ? 0 : found->length;
}

Bytes SourceFile::read(const SourceVariable& variable, std::int64_t record, const Shape& start,
                       const Shape& count) const {
  std::vector<std::size_t> starts(start.begin(), start.end());
  std::vector<std::size_t> counts(count.begin(), count.end());
  if (!variable.record_dimension.empty()) {
    starts.insert(starts.begin(), record);
    counts.insert(counts.begin(), 1);
  }
  Bytes values(product(count) * variable.element_bytes);
  if (!values.empty()) {
    check(nc_get_vara(id_, variable.id, starts.data(), counts.data(), values.data()),
          "variable '" + variable.name + "' of ");
  }
  return values;
}

Shape SourceFile::integers(const std::string& variable) const {
  const auto found = std::ranges::find(variables_, variable, &SourceVariable::name);
  if (found == variables_.end() || !found->record_dimension.empty()) return {};
  std::vector<long long> values(product(found->shape));  // NOLINT(google-runtime-int): netCDF's own type.
  check(nc_get_var_longlong(id_, found->id, values.data()), "variable '" + variable + "' of ");
  return {values.begin(), values.end()};
}

Shape SourceFile::integer_attribute(const std::string& name) const {
  const auto found = std::ranges::find(attributes_, name, &SourceAttribute::name);
  if (found == attributes_.end()) return {};
  std::vector<long long> values(found->count);  // NOLINT(google-runtime-int)
  check(nc_get_att_longlong(id_, NC_GLOBAL, name.c_str(), values.data()), "attribute '" + name + "' of ");
  return {values.begin(), values.end()};
}

}  // namespace sluice::replay
