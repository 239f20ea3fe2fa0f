#include "protocol/model/reading.hpp"

#include <algorithm>

#include "protocol/base/error.hpp"
#include "protocol/model/string_variables.hpp"
#include "protocol/text/notation.hpp"

namespace sluice::internal {
namespace {

template <class Items>
bool has_named(const Items& items, std::string_view name) {
  return std::ranges::any_of(items, [&](const auto& item) { return item.name == name; });
}

std::int32_t find_variable(const Header& header, const std::string& name) {
  const auto found = std::ranges::find(header.variables, name, &Variable::name);
  if (found != header.variables.end()) return static_cast<std::int32_t>(found - header.variables.begin());
  if (std::ranges::count(header.unreadable_variables, name) > 0)
    throw Error(
        Code::mismatch,
        "it has a compound, opaque or variable-length type; only numbers, enums and text can be read");
  std::vector<std::string> names;
  for (const Variable& variable : header.variables) names.push_back(printable(variable.name));
  throw Error(Code::mismatch, "the file has no such variable", suggest(name, names));
}

bool uses_unlimited_dimension(const Header& header) {
  return std::ranges::any_of(header.variables, [&](const Variable& variable) {
    return std::ranges::any_of(variable.dimensions,
                               [&](const Dimension& each) { return header.is_unlimited(each.name); });
  });
}

/// Returns the position of the variable's first unlimited dimension. In many files no variable has one, and
/// the variable's first dimension is then used instead.
std::optional<std::size_t> record_position(const Header& header, const Variable& variable,
                                           const ReadTarget& target) {
  for (std::size_t d = 0; d + (holds_strings(variable) ? 1 : 0) < variable.dimensions.size(); ++d) {
    const std::string& name = variable.dimensions[d].name;
    if (has_named(target.layout_dimensions, name)) continue;
    if (header.is_unlimited(name) || (d == 0 && !uses_unlimited_dimension(header))) return d;
  }
  return std::nullopt;
}

void take_record(ReadRegion& region, std::size_t position, const ReadTarget& target) {
  const auto [name, records] = region.shape[position];
  if (std::ranges::count(target.selections, name, &Selection::dimension) > 0) {
    throw Error(Code::invalid, "both the record and the hyperslab select along ", quote(name),
                "; pass SLUICE_NONE as the record");
  }
  if (target.record < 0 || target.record >= records) {
    throw Error(Code::mismatch, "the record is out of range: the file has ", records,
                records == 1 ? " record" : " records", " along ", quote(name),
                records > 1 ? cat(", from ", index_text(0), " to ", index_text(records - 1)) : "");
  }
  region.hyperslab.start[position] = target.record;
  region.hyperslab.count[position] = 1;
  region.shape.erase(region.shape.begin() + static_cast<std::ptrdiff_t>(position));
}

}  // namespace

Header Header::of(const Schema& schema, std::int64_t records) {
  Header header{schema.dimensions, schema.variables, schema.attributes};
  for (Dimension& dimension : header.dimensions) {
    if (dimension.length != unlimited) continue;
    header.unlimited_dimensions.push_back(dimension.name);
    dimension.length = records;
  }
  for (Variable& variable : header.variables) {
    if (variable.has_records()) variable.dimensions[0].length = records;
  }
  return header;
}

const Variable* Header::find(std::string_view name) const {
  const auto found = std::ranges::find(variables, name, &Variable::name);
  return found == variables.end() ? nullptr : &*found;
}

bool Header::is_unlimited(std::string_view dimension) const {
  return std::ranges::find(unlimited_dimensions, dimension) != unlimited_dimensions.end();
}

bool ArraySize::is_like(const ArraySize& other) const {
  if (cells <= 0 || other.cells <= 0) return cells == other.cells && count == other.count;
  return padding == other.padding && count / cells == other.count / other.cells &&
         (count % cells == 0) == (other.count % other.cells == 0);
}

Geometry ReadRegion::geometry(Type type) const {
  Geometry geometry{.element_bytes = size_of(type)};
  for (int d = 0; d < std::ssize(shape); ++d)
    (d < layout_first ? geometry.outer : (d < layout_end ? geometry.cells : geometry.inner)) *=
        shape[d].length;
  return geometry;
}

void ReadRegion::check(const ArraySize& array_size) const {
  std::int64_t expected = array_size.cells;
  bool overflows = false;
  for (int d = 0; d < std::ssize(shape); ++d) {
    if (d >= layout_first && d < layout_end) continue;
    std::int64_t length = shape[d].length;
    const auto padding = std::ranges::find(array_size.padding, shape[d].name, &Dimension::name);
    if (padding != array_size.padding.end())
      overflows |= __builtin_add_overflow(length, padding->length, &length);
    overflows |= __builtin_mul_overflow(expected, length, &expected);
  }
  if (!overflows && array_size.count == expected) return;
  throw Error(Code::invalid, "count is ", array_size.count, " on rank ", array_size.rank,
              ", but its part of ", describe(shape), " has ", overflows ? "over 2^63" : cat(expected),
              " elements, halos included");
}

ReadRegion locate(const Header& header, const ReadTarget& target) {
  ReadRegion region{.variable = find_variable(header, target.variable.value())};
  const Variable& variable = header.variables[region.variable];
  region.hyperslab = Hyperslab::of(variable.dimensions, target.selections);
  for (const Dimension& dimension : variable.dimensions)
    region.shape.push_back({dimension.name, region.hyperslab.count[region.shape.size()]});

  const auto position = record_position(header, variable, target);
  if (position && target.record != all_records) {
    take_record(region, *position, target);
  } else if (position) {
    region.record_dimension = variable.dimensions[*position].name;
  } else if (target.record != all_records && target.record != 0) {
    throw Error(Code::mismatch, "the record is out of range: the variable has the dimensions ",
                describe(variable.dimensions), " and no records; pass SLUICE_NONE");
  }

  const auto found = std::ranges::search(region.shape, target.layout_dimensions);
  if (found.size() != target.layout_dimensions.size()) {
    const bool lacks_name = std::ranges::any_of(target.layout_dimensions, [&](const Dimension& each) {
      return !has_named(variable.dimensions, each.name);
    });
    throw Error(Code::mismatch, "expected the layout's dimensions ", describe(target.layout_dimensions),
                ", together and in order, but found ",
                describe(target.selections.empty() ? variable.dimensions : region.shape),
                lacks_name ? "; the hint 'dims' gives the file's names for them" : order_reminder());
  }
  region.layout_first = static_cast<std::int32_t>(found.begin() - region.shape.begin());
  region.layout_end = static_cast<std::int32_t>(found.end() - region.shape.begin());
  std::vector<Dimension> nonempty = region.shape;
  std::erase_if(nonempty, [](const Dimension& each) { return each.length == 0; });
  count_cells(nonempty);
  return region;
}

std::string describe(const ReadTarget& target) {
  if (!target.variable) return "reading the header of file " + quote(target.path);
  return cat("reading variable ", quote(*target.variable),
             target.record == all_records ? "" : cat(", record ", index_text(target.record), ','),
             " of file ", quote(target.path));
}

}  // namespace sluice::internal
