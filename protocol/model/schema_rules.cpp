#include "protocol/model/schema_rules.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "protocol/base/error.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"
#include "protocol/model/string_variables.hpp"
#include "protocol/text/notation.hpp"

namespace sluice::internal {
namespace {

constexpr std::string_view remedy = "; use format: cdf5";
constexpr std::int64_t int32_limit = (std::int64_t{1} << 31) - 4;
constexpr std::int64_t uint32_limit = (std::int64_t{1} << 32) - 4;

void check_type(std::string_view kind, std::string_view name, Type type, Format format) {
  if (format < Format::cdf5 && type > Type::f64) {
    throw Error(Code::invalid, kind, ' ', quote(name), " has type ", name_of(type), ", which ",
                name_of(format), " files cannot hold", remedy);
  }
}

void check_count(std::string_view what, std::int64_t count, std::int64_t limit) {
  if (count > limit) throw Error(Code::limit, "too many ", what, ": the limit is ", limit);
}

void check_attributes(const std::vector<Attribute>& attributes, Format format) {
  check_count("attributes", std::ssize(attributes), limits::attributes);
  for (const Attribute& attribute : attributes) check_attribute(attribute, format);
}

std::string_view fault_of(std::string_view name) {
  const auto is_forbidden = [](unsigned char letter) {
    return letter < 0x20 || letter == 0x7f || letter == '/';
  };
  if (name.empty()) return "is empty";
  if (!is_utf8(name)) return "is not UTF-8";
  if (std::ranges::any_of(name, is_forbidden)) return "holds a '/' or a control character";
  if (name.back() == ' ') return "ends in a space";
  const auto first = static_cast<unsigned char>(name.front());
  if (first < 0x80 && std::isalnum(first) == 0 && first != '_')
    return "must start with a letter, a digit or '_'";
  return "";
}

/// Refuses the names of variables and dimensions that netCDF-C would read back as different names.
void check_netcdf4_name(std::string_view kind, std::string_view name) {
  if (std::ssize(name) == limits::name_bytes) {
    throw Error(Code::limit, "the ", kind, " name ", quote(name.substr(0, 32)),
                "... is longer than NetCDF-4's limit of ", limits::name_bytes - 1,
                " bytes; shorten it, or use format: cdf5");
  }
  constexpr std::string_view reserved = "_nc4_non_coord_";
  if (name.starts_with(reserved)) {
    throw Error(Code::invalid, "the ", kind, " name ", quote(name), " starts with ", quote(reserved),
                ", which is reserved in NetCDF-4");
  }
}

void check_strings(const Variable& variable) {
  if (variable.record_shape().empty() || variable.member_axis == std::ssize(variable.dimensions)) {
    throw Error(Code::invalid, "variable ", quote(variable.name), " holds strings, so its ",
                c_or_fortran("last", "first"),
                " dimension must be a fixed one that gives their greatest length");
  }
  if (find_attribute(variable.attributes, fill_attribute) != nullptr) {
    throw Error(Code::invalid, "variable ", quote(variable.name),
                " holds strings, so it cannot have a _FillValue; give it a missing_value");
  }
}

}  // namespace

void check_name(std::string_view kind, std::string_view name) {
  if (std::ssize(name) > limits::name_bytes) {
    throw Error(Code::limit, "the ", kind, " name ", quote(name.substr(0, 32)),
                "... is longer than the limit of ", limits::name_bytes, " bytes");
  }
  const std::string_view fault = fault_of(name);
  if (!fault.empty()) throw Error(Code::invalid, "the ", kind, " name ", quote(name), ' ', fault);
}

void check_stored_name(std::string_view kind, std::string_view given, std::string_view stored) {
  if (given == stored) return;
  throw Error(Code::invalid, "the ", kind, " name ", quote(given),
              " is not in Unicode's composed form, NFC, so netCDF would store another name; write it as ",
              quote(stored));
}

void check_dimension(const Dimension& dimension, Format format) {
  check_name("dimension", dimension.name);
  if (format == Format::netcdf4) check_netcdf4_name("dimension", dimension.name);
  if (dimension.length != unlimited) count_cells({&dimension, 1});
  if (format < Format::cdf5 && dimension.length > int32_limit) {
    throw Error(Code::limit, "dimension ", quote(dimension.name), " is too long for ", name_of(format),
                remedy);
  }
}

void check_attribute(const Attribute& attribute, Format format) {
  check_name("attribute", attribute.name);
  check_type("attribute", attribute.name, attribute.type, format);
  constexpr std::array reserved{"CLASS",         "DIMENSION_LIST",     "NAME",          "REFERENCE_LIST",
                                "_Format",       "_IsNetcdf4",         "_NCProperties", "_Netcdf4Coordinates",
                                "_Netcdf4Dimid", "_SuperblockVersion", "_nc3_strict",   "_ARRAY_DIMENSIONS",
                                "_Codecs"};
  if (format == Format::netcdf4 && std::ranges::count(reserved, attribute.name) > 0)
    throw Error(Code::invalid, "the attribute name ", quote(attribute.name), " is reserved in NetCDF-4");
  if (std::ssize(attribute.values) % size_of(attribute.type) != 0) {
    throw Error(Code::invalid, "attribute ", quote(attribute.name), " ends in part of a value");
  }
}

void check_variable(const Variable& variable, Format format) {
  check_name("variable", variable.name);
  if (format == Format::netcdf4) check_netcdf4_name("variable", variable.name);
  if (holds_strings(variable)) check_strings(variable);
  check_type("variable", variable.name, variable.type, format);
  check_count("dimensions of one variable", std::ssize(variable.dimensions), limits::variable_dimensions);
  check_attributes(variable.attributes, format);
  const std::string target = "variable " + quote(variable.name);
  for (const Dimension& dimension : variable.record_shape()) {
    if (dimension.length == unlimited) {
      throw Error(Code::invalid, target, ": the unlimited dimension ", quote(dimension.name), " must come ",
                  c_or_fortran("first", "last"), order_reminder());
    }
  }
  if (variable.layout_first < 0 || variable.layout_first > variable.layout_end ||
      variable.layout_end > std::ssize(variable.dimensions)) {
    throw Error(Code::invalid, target, ": its layout's dimensions are not among its own");
  }
  if (const auto axis = variable.member_axis;
      axis && (*axis < (variable.has_records() ? 1 : 0) || *axis > std::ssize(variable.dimensions))) {
    throw Error(Code::invalid, target, ": the unlimited dimension must come ",
                c_or_fortran("before", "after"), " 'member'");
  }
  std::int64_t size_bytes = 0;
  if (const auto failure = attempt([&] { size_bytes = count_cells(variable.record_shape()); })) {
    throw Error(failure->code, target, ": ", failure->message);
  }
  size_bytes *= size_of(variable.type);
  const std::int64_t most_bytes =
      format >= Format::cdf5 ? limits::variable_bytes : (format == Format::cdf2 ? uint32_limit : int32_limit);
  if (size_bytes > most_bytes) {
    throw Error(Code::limit, target, " takes ", format_size(size_bytes),
                variable.has_records() ? " a record" : "", ", and the limit in ", name_of(format),
                " files is ", format_size(most_bytes), format >= Format::cdf5 ? "" : remedy);
  }
  for (const Dimension& dimension : variable.dimensions) check_dimension(dimension, format);
}

void check_start_offset(const Variable& variable, std::int64_t earlier_bytes, Format format) {
  if (format == Format::cdf1 && earlier_bytes > int32_limit - limits::schema_bytes) {
    throw Error(Code::limit, "variable ", quote(variable.name),
                " would start beyond the 2 GiB that cdf1 files ", "can address", remedy);
  }
}

void check_schema(const Schema& schema) {
  const Format format = schema.options.format;
  check_name("collection", schema.name);
  check_count("dimensions", std::ssize(schema.dimensions), limits::collection_dimensions);
  check_count("variables", std::ssize(schema.variables), limits::collection_variables);
  check_attributes(schema.attributes, format);
  std::map<std::string_view, std::int64_t> lengths;
  for (const Dimension& dimension : schema.dimensions) {
    check_dimension(dimension, format);
    lengths[dimension.name] = dimension.length;
  }
  for (const Variable& variable : schema.variables) {
    check_variable(variable, format);
    for (const auto& [name, length] : variable.dimensions) {
      const auto found = lengths.find(name);
      if (found == lengths.end() || found->second != length) {
        throw Error(Code::invalid, "variable ", quote(variable.name), " has the unknown dimension ",
                    quote(name));
      }
    }
  }
}

std::optional<std::string> structural_change(const Schema& before, const Schema& after) {
  for (std::size_t i = 0; i < before.variables.size(); ++i) {
    const Variable& old = before.variables[i];
    if (i == after.variables.size() || after.variables[i].name != old.name) {
      return cat("variable ", quote(old.name), " was removed");
    }
    const Variable& current = after.variables[i];
    if (current.type != old.type || current.dimensions != old.dimensions ||
        current.member_axis != old.member_axis) {
      return cat("variable ", quote(old.name), " was redefined");
    }
    if (current.fill() != old.fill()) return cat("the _FillValue of variable ", quote(old.name), " changed");
  }
  if (after.variables.size() > before.variables.size()) {
    return cat("variable ", quote(after.variables[before.variables.size()].name), " is new");
  }
  if (before.dimensions != after.dimensions) return "its dimensions changed";
  return std::nullopt;
}

}  // namespace sluice::internal
