#include "client/streams/regrid/map_file.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <span>

#include "protocol/base/limits.hpp"
#include "protocol/platform/os/path.hpp"

namespace sluice::internal::client {

/// The names of a format's variables. Each pair is for the source and the target.
struct MapFile::Format {
  using Pair = std::array<std::string_view, 2>;

  std::string_view weights;
  Pair cells;
  Pair latitudes;
  Pair longitudes;
  std::string_view corner_latitudes;
  std::string_view corner_longitudes;
};

MapFile::MapFile(const Peers& peers, FileReader& reader, std::string path)
    : peers_(peers), reader_(reader), path_(std::move(path)) {
  together([&] { read_header(); });
}

void MapFile::together(const std::function<void()>& action) const {
  placing_errors("the weights file " + quote(path_), [&] { peers_.together(action); });
}

void MapFile::read_header() {
  static constexpr Format esmf{"S", {"col", "row"}, {"yc_a", "yc_b"}, {"xc_a", "xc_b"}, "yv_b", "xv_b"};
  static constexpr Format scrip{"remap_matrix",
                                {"src_address", "dst_address"},
                                {"src_grid_center_lat", "dst_grid_center_lat"},
                                {"src_grid_center_lon", "dst_grid_center_lon"},
                                "dst_grid_corner_lat",
                                "dst_grid_corner_lon"};
  path_ = os::absolute_path(path_);
  header_ = reader_.header(path_);
  format_ = header_.find(scrip.weights) != nullptr ? &scrip : &esmf;
  const std::vector<Dimension>& links = variable(format_->weights).dimensions;
  // The first of SCRIP's three conservative weights is that of first order.
  const std::int64_t per_link = links.size() > 1 ? links.back().length : 1;
  const std::string method = lowercase(text_of(header_.attributes, "map_method"));
  if ((per_link != 1 && per_link != 3) || method.find("largest") != std::string::npos)
    throw Error(Code::invalid, "its method ", quote(method),
                " is not a weighted sum of the source's values. Make a conservative, bilinear, nearest or "
                "distance-weighted map");
  is_conservative_ = method.find("conserv") != std::string::npos;
  for (std::size_t side = 0; side < shapes_.size(); ++side) {
    const std::int64_t count = variable(format_->latitudes.at(side)).dimensions.front().length;
    const std::string_view name = side == 0 ? "src_grid_dims" : "dst_grid_dims";
    const bool has_two = header_.find(name) != nullptr && variable(name).dimensions.front().length == 2;
    const std::vector<double> lengths =
        has_two ? read(name, {0, 2}) : std::vector{static_cast<double>(count)};
    const bool fits =
        std::ranges::min(lengths) >= 1 &&
        std::accumulate(lengths.begin(), lengths.end(), 1.0, std::multiplies()) == static_cast<double>(count);
    if (!fits) throw Error(Code::invalid, "its ", name, " do not fit its ", count, " cells");
    for (const double length : std::views::reverse(lengths))
      shapes_.at(side).push_back(static_cast<std::int64_t>(length));
  }
}

const Variable& MapFile::variable(std::string_view name) const {
  const Variable* found = header_.find(name);
  if (found == nullptr || found->dimensions.empty() || found->dimensions.size() > 2)
    throw Error(Code::invalid, "it lacks the variable ", quote(name),
                ", so it is no map file as ESMF, NCO, TempestRemap or CDO write them");
  return *found;
}

std::vector<double> MapFile::read(std::string_view name, Range range) const {
  const std::vector<Dimension>& dimensions = variable(name).dimensions;
  return reader_.values(
      {path_, std::string(name), all_records, {{dimensions[0].name, range.first, range.count}}},
      range.count * count_cells(std::span(dimensions).subspan(1)));
}

std::vector<double> MapFile::read_degrees(std::string_view name, Range range) const {
  std::vector<double> values = read(name, range);
  const double factor = degrees_per_unit(variable(name).attributes);
  for (double& value : values) value *= factor;
  return values;
}

std::int64_t MapFile::cells(Side side) const {
  return std::accumulate(shape(side).begin(), shape(side).end(), std::int64_t{1}, std::multiplies());
}

Range MapFile::dimensions_in(const Variable& field, Side side, std::optional<Range> known) const {
  const auto own = field.record_shape();
  const auto fits = [&](Range range) {
    const auto part = own.subspan(range.first, range.count);
    return count_cells(part) == cells(side) &&
           (part.size() != shape(side).size() || part[0].length == shape(side)[0]);
  };
  for (std::int64_t end = std::ssize(own); !known && end > 0; --end) {
    for (const std::int64_t count : {std::ssize(shape(side)), 3 - std::ssize(shape(side))}) {
      if (count <= end && fits({end - count, count})) return {end - count, count};
    }
  }
  if (known && fits(*known)) return *known;
  throw Error(Code::mismatch, "the weights file ", quote(path_), " is for another grid: its ",
              side == Side::source ? "source" : "target", " has ",
              shape(side).size() > 1 ? cat(shape(side)[0], " by ", shape(side)[1]) : cat(cells(side)),
              " cells, but ", quote(field.name), " has ", describe(own));
}

Grid MapFile::read_target() const {
  const std::vector<std::int64_t>& lengths = shape(Side::target);
  Grid grid{lengths.size() > 1 ? Grid::Kind::curvilinear : Grid::Kind::unstructured, lengths[0],
            cells(Side::target) / lengths[0]};
  grid.own_rows = peers_.share(grid.rows);
  together([&] {
    grid.latitudes = read_degrees(format_->latitudes[1], grid.own_cells());
    grid.longitudes = read_degrees(format_->longitudes[1], grid.own_cells());
    const Variable* corners = header_.find(format_->corner_latitudes);
    if (corners == nullptr || corners->dimensions.size() != 2 || corners->dimensions[1].length < 3) return;
    grid.corners = corners->dimensions[1].length;
    grid.latitude_bounds = read_degrees(format_->corner_latitudes, grid.own_cells());
    grid.longitude_bounds = read_degrees(format_->corner_longitudes, grid.own_cells());
    if (grid.longitude_bounds.size() != grid.latitude_bounds.size())
      throw Error(Code::invalid, "its corners differ in number");
  });
  // Without corners, some programs write zeroes.
  if (!peers_.any(std::ranges::any_of(grid.latitude_bounds, [](double value) { return value != 0; })))
    grid.corners = 0;
  return grid;
}

void MapFile::check_grid(Side side, const Grid& grid) const {
  together([&] {
    const Range own = grid.own_cells();
    const std::vector<double> latitudes =
        read_degrees(format_->latitudes.at(static_cast<std::size_t>(side)), own);
    const std::vector<double> longitudes =
        read_degrees(format_->longitudes.at(static_cast<std::size_t>(side)), own);
    const auto failure = attempt([&] {
      require_same_centres(
          grid,
          [&](std::int64_t cell) {
            return Position{latitudes[cell - own.first], longitudes[cell - own.first]};
          },
          "the weights file");
    });
    if (failure) throw Error(failure->code, "it is for another grid: ", failure->message);
  });
}

Weights MapFile::read_weights(std::int64_t rows) const {
  constexpr std::int64_t batch = 1 << 18;
  const std::int64_t columns = cells(Side::target) / rows;
  const std::int64_t links = variable(format_->weights).dimensions[0].length;
  Contributions found(peers_, rows, columns);
  std::vector<Contribution> own;
  for (std::int64_t done = 0; done < links; done += batch * peers_.size()) {
    together([&] {
      Range range = peers_.share(std::min(links - done, batch * peers_.size()));
      range.first += done;
      const std::vector<double> weights = read(format_->weights, range);
      const std::vector<double> sources = read(format_->cells[0], range);
      const std::vector<double> targets = read(format_->cells[1], range);
      const auto is_cell = [&](double number, Side side) {
        return number >= 1 && number <= static_cast<double>(cells(side));
      };
      for (std::int64_t i = 0; i < range.count; ++i) {
        const double weight = weights[i * (std::ssize(weights) / range.count)];
        if (!is_cell(sources[i], Side::source) || !is_cell(targets[i], Side::target) ||
            !std::isfinite(weight))
          throw Error(Code::range, "its entry ", range.first + i,
                      " has no weight, or names a cell that its grids lack");
        if (weight != 0)
          found.add(
              {static_cast<std::int64_t>(targets[i]) - 1, static_cast<std::int64_t>(sources[i]) - 1, weight});
      }
    });
    found.deliver(own);
  }
  std::ranges::sort(
      own, {}, [](const Contribution& each) { return std::tuple(each.target, each.source, each.weight); });
  std::optional<Weights> weights;
  const Range own_rows = peers_.share(rows);
  together(
      [&] { weights.emplace(Range{own_rows.first * columns, own_rows.count * columns}, std::move(own)); });
  return std::move(weights).value();
}

}  // namespace sluice::internal::client
