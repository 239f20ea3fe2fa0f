#include "protocol/netcdf/values.hpp"

#include <netcdf.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"
#include "protocol/model/string_variables.hpp"

namespace sluice::internal::netcdf {
namespace {

void read_box(const StoredVariable& stored, const Hyperslab& box, void* out) {
  const std::vector<std::size_t> start(box.start.begin(), box.start.end());
  const std::vector<std::size_t> count(box.count.begin(), box.count.end());
  check(nc_get_vara(stored.group, stored.id, start.data(), count.data(), out), "reading");
}

/// Calls `visit` with the pieces of `box` that have one index along each of `dimensions`.
template <class Visitor>
void for_each_piece(const Hyperslab& box, const std::vector<std::size_t>& dimensions, const Visitor& visit) {
  Hyperslab piece = box;
  for (const std::size_t d : dimensions) piece.count[d] = 1;
  for (std::int64_t index = 0, pieces = box.elements() / piece.elements(); index < pieces; ++index) {
    std::int64_t rest = index;
    for (auto d = dimensions.rbegin(); d != dimensions.rend(); rest /= box.count[*d++])
      piece.start[*d] = box.start[*d] + rest % box.count[*d];
    visit(piece);
  }
}

/// Returns the dimensions along which `box` must be read one index at a time.
///
/// A variable may end before an unlimited dimension does. netCDF-C then puts the fill after all the values,
/// which may be the wrong place. The place is right for a piece with one index along every unlimited
/// dimension. It is also right for a piece with one index along every dimension before the last unlimited
/// one. This chooses the kind that makes fewer pieces.
std::vector<std::size_t> dimensions_to_split(const StoredVariable& stored, const Hyperslab& box) {
  std::vector<std::size_t> leading(stored.unlimited.empty() ? 0 : stored.unlimited.back());
  std::iota(leading.begin(), leading.end(), 0);
  const auto pieces = [&](const std::vector<std::size_t>& dimensions) {
    std::int64_t product = 1;
    for (const std::size_t d : dimensions) product *= box.count[d];
    return product;
  };
  if (std::min(pieces(leading), pieces(stored.unlimited)) == 1) return {};
  return pieces(leading) < pieces(stored.unlimited) ? leading : stored.unlimited;
}

/// Returns true if the variable certainly reaches the end of `box`. Beyond its end a variable is all fill, so
/// two different values in the last record prove that.
bool surely_covers(const StoredVariable& stored, Hyperslab box, std::int64_t element_bytes) {
  for (const std::size_t d : stored.unlimited) box.start[d] += std::exchange(box.count[d], 1) - 1;
  Bytes last(box.elements() * element_bytes);
  read_box(stored, box, last.data());
  return !std::equal(last.begin() + element_bytes, last.end(), last.begin());
}

void read_elements(const StoredVariable& stored, const Hyperslab& box, std::int64_t element_bytes,
                   std::byte* out) {
  const std::vector<std::size_t> split = dimensions_to_split(stored, box);
  if (split.empty() || (!stored.is_string && surely_covers(stored, box, element_bytes)))
    return read_box(stored, box, out);
  std::vector<Dimension> shape;
  for (const std::int64_t length : box.count) shape.push_back({"", length});
  Bytes values;
  for_each_piece(box, split, [&](Hyperslab piece) {
    values.resize(piece.elements() * element_bytes);
    read_box(stored, piece, values.data());
    std::ranges::transform(piece.start, box.start, piece.start.begin(), std::minus());
    const std::byte* next = values.data();
    for (const Range row : piece.rows(shape)) {
      std::copy_n(next, row.count * element_bytes, out + row.first * element_bytes);
      next += row.count * element_bytes;
    }
  });
}

/// Calls `visit` with each string of `box`. The box has the file's own dimensions, without the one for
/// characters.
template <class Visitor>
void for_each_string(const StoredVariable& stored, const Hyperslab& box, const Visitor& visit) {
  constexpr std::int64_t most_at_once = 4096;
  for (std::int64_t first = 0; first < box.elements(); first += most_at_once) {
    for (const Hyperslab& part : box.boxes({first, std::min(most_at_once, box.elements() - first)})) {
      std::vector<char*> strings(part.elements());
      const auto failure = attempt([&] {
        read_elements(stored, part, sizeof(char*), reinterpret_cast<std::byte*>(strings.data()));
        for (const char* each : strings) visit(std::string_view(each != nullptr ? each : ""));
      });
      nc_free_string(strings.size(), strings.data());
      raise_if(failure);
    }
  }
}

bool clashes(const Header& header, const Dimension& dimension) {
  return header.is_unlimited(dimension.name) ||
         std::ranges::any_of(header.dimensions, [&](const Dimension& each) {
           return each.name == dimension.name && each.length != dimension.length;
         });
}

std::optional<Dimension> parse_dimension(std::string_view text) {
  const std::size_t sign = text.rfind('=');
  Dimension dimension{std::string(text.substr(0, sign))};
  if (sign == std::string_view::npos ||
      attempt([&] { dimension.length = parse_integer(text.substr(sign + 1), 1, limits::variable_bytes); }))
    return std::nullopt;
  return dimension;
}

}  // namespace

File::File(os::Descriptor descriptor, int mode) : descriptor_(std::move(descriptor)) {
  const auto open = mode == NC_NETCDF4 ? nc_create : nc_open;
  check(open(cat("/proc/self/fd/", descriptor_.number()).c_str(), mode, &id_), "opening it");
}

File::~File() {
  if (id_ >= 0) nc_close(id_);
}

void File::close() { check(nc_close(std::exchange(id_, -1)), "closing"); }

int set_chunk_cache(int group, int variable, std::size_t size_bytes, std::size_t slots) {
  std::array<char, NC_MAX_NAME + 1> name{};
  std::array<int, NC_MAX_VAR_DIMS> dimensions{};
  int count = 0;
  if (const int status =
          nc_inq_var(group, variable, name.data(), nullptr, &count, dimensions.data(), nullptr))
    return status;
  // netCDF-C reopens the variable by its name. If that is the name of a dimension of which it is not the
  // coordinate, netCDF-C would go on with the dimension's dataset instead.
  int namesake = -1;
  if (nc_inq_dimid(group, name.data(), &namesake) == NC_NOERR && (count == 0 || dimensions[0] != namesake))
    return NC_NOERR;
  return nc_set_var_chunk_cache(group, variable, size_bytes, slots, 1);
}

void read_values(const Contents& contents, std::size_t position, const Hyperslab& box, std::byte* out) {
  const StoredVariable& stored = contents.stored.at(position);
  if (box.elements() == 0) return;
  if (!stored.is_string)
    return read_elements(stored, box, size_of(contents.header.variables[position].type), out);
  const auto first = static_cast<std::size_t>(box.start.back());
  const auto count = static_cast<std::size_t>(box.count.back());
  const Hyperslab strings{{box.start.begin(), box.start.end() - 1}, {box.count.begin(), box.count.end() - 1}};
  for_each_string(stored, strings, [&](std::string_view string) {
    std::fill_n(out, count, std::byte{});
    if (first < string.size()) string.copy(reinterpret_cast<char*>(out), count, first);
    out += count;
  });
}

Dimension fitting_dimension(const Contents& contents, std::size_t position) {
  const std::span<const Dimension> dimensions = contents.header.variables.at(position).dimensions;
  std::vector<Dimension> nonempty(dimensions.begin(), dimensions.end());
  std::erase_if(nonempty, [](const Dimension& each) { return each.length == 0; });
  count_cells(nonempty);  // It throws if they are too many to count.
  std::int64_t length = 1;
  for_each_string(contents.stored[position], Hyperslab::of(dimensions.first(dimensions.size() - 1)),
                  [&](std::string_view string) { length = std::max(length, padded_length(string)); });
  Dimension dimension{cat("string", length), length};
  while (clashes(contents.header, dimension)) dimension.name += '_';
  return dimension;
}

void measure_strings(Contents& contents, std::size_t position) {
  Header& header = contents.header;
  std::vector<Dimension>& own = header.variables.at(position).dimensions;
  if (!contents.stored[position].is_string || own.back().length > 0) return;
  const Dimension fitting = fitting_dimension(contents, position);
  // Another program may have written longer strings since the dimension was declared.
  const auto declared = parse_dimension(contents.stored[position].declared_dimension);
  own.back() =
      declared && declared->length >= fitting.length && !clashes(header, *declared) ? *declared : fitting;
  if (std::ranges::count(header.dimensions, own.back()) == 0) header.dimensions.push_back(own.back());
}

void measure_strings(Contents& contents) {
  for (std::size_t position = 0; position < contents.stored.size(); ++position)
    measure_strings(contents, position);
}

}  // namespace sluice::internal::netcdf
