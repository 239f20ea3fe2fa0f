#include "daemon/file/netcdf4_header.hpp"

#include <netcdf.h>

#include <algorithm>
#include <array>
#include <map>

#include "protocol/error.hpp"
#include "protocol/limits.hpp"

namespace sluice::daemon::netcdf4 {
namespace {

using Name = std::array<char, NC_MAX_NAME + 1>;

/// The ids that one of netCDF's listing calls gives, which is asked first for their number.
template <class List>
std::vector<int> ids_from(const List& list) {
  int count = 0;
  check(list(&count, nullptr), "reading the header");
  std::vector<int> ids(count);
  if (count > 0) check(list(&count, ids.data()), "reading the header");
  return ids;
}

/// Strings become text, one on each line.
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
    if (code > NC_STRING) continue;
    Attribute& attribute = attributes.emplace_back(Attribute{prefix + name.data(), Type::text, {}});
    if (code == NC_STRING) {
      attribute.values = read_strings(group, variable, name.data(), length);
    } else {
      attribute.type = type_from_code(code);
      attribute.values.resize(length * size_of(attribute.type));
      if (length > 0)
        check(nc_get_att(group, variable, name.data(), attribute.values.data()), "reading an attribute");
    }
  }
  return attributes;
}

class ContentsReader {
 public:
  Contents read(int file) && {
    read_group(file, "");
    return std::move(contents_);
  }

 private:
  /// Variables and attributes in groups are named as in "ocean/temp". Dimensions keep their own names.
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
      dimensions_[id] =
          contents_.header.dimensions.emplace_back(Dimension{name.data(), static_cast<std::int64_t>(length)});
      if (std::ranges::count(unlimited, id) > 0)
        contents_.header.unlimited_dimensions.emplace_back(name.data());
    }
    for (Attribute& attribute : read_attributes(group, NC_GLOBAL, prefix))
      contents_.header.attributes.push_back(std::move(attribute));
    for (const int id : ids_from([&](int* count, int* ids) { return nc_inq_varids(group, count, ids); }))
      read_variable(group, id, prefix);
    for (const int child : ids_from([&](int* count, int* ids) { return nc_inq_grps(group, count, ids); })) {
      Name name{};
      check(nc_inq_grpname(child, name.data()), "reading a group");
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
    if (code > NC_UINT64 ||
        !std::ranges::all_of(dimensions, [&](int each) { return dimensions_.contains(each); })) {
      contents_.header.unreadable_variables.push_back(prefix + name.data());
      return;
    }
    Variable& variable =
        contents_.header.variables.emplace_back(Variable{.name = prefix + name.data(),
                                                         .type = type_from_code(code),
                                                         .attributes = read_attributes(group, id)});
    for (const int dimension : dimensions) variable.dimensions.push_back(dimensions_.at(dimension));
    contents_.ids.emplace_back(group, id);
  }

  Contents contents_;
  std::map<int, Dimension> dimensions_;
};

}  // namespace

void check(int status, std::string_view what) {
  if (status != NC_NOERR) throw Error(Code::io, what, " failed in netCDF-C: ", nc_strerror(status));
}

Contents read_contents(int file) { return ContentsReader().read(file); }

}  // namespace sluice::daemon::netcdf4
