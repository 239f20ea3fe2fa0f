#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "client/streams/parallel/peers.hpp"
#include "client/streams/regrid/sphere.hpp"
#include "protocol/model/schema.hpp"

namespace sluice::internal::client {

/// One rank's share of a horizontal grid. The cells are numbered as in the array, row after row, and the rows
/// are divided evenly among the ranks.
struct Grid {
  enum class Kind : std::uint8_t {
    rectilinear,   ///< Every rank has both axes whole. The bounds are two edges for each index.
    curvilinear,   ///< A rank has the centres of its rows and of the next one, and the corners of its rows.
    unstructured,  ///< Likewise, with one cell in each row.
  };

  Kind kind = Kind::rectilinear;
  std::int64_t rows = 0;
  std::int64_t columns = 1;
  bool is_transposed = false;  ///< The rows of a rectilinear grid are its longitudes.
  Range own_rows{};
  std::vector<double> latitudes{};
  std::vector<double> longitudes{};
  std::int64_t corners =
      0;  ///< Of each cell, unless the grid is rectilinear. It is zero if they are not known.
  std::vector<double> latitude_bounds{};
  std::vector<double> longitude_bounds{};

  [[nodiscard]] std::int64_t cells() const { return rows * columns; }
  [[nodiscard]] Range own_cells() const { return {own_rows.first * columns, own_rows.count * columns}; }
  [[nodiscard]] Position centre(std::int64_t cell) const;
  /// A cell of a rectilinear grid with bounds.
  [[nodiscard]] Box box(std::int64_t cell) const;
  [[nodiscard]] Position corner(std::int64_t cell, std::int64_t index) const;
};

/// The variables that say where the cells of a field lie, as CF defines them.
struct Coordinates {
  /// Gives the variable of that name, or null.
  using Lookup = std::function<const Variable*(const std::string&)>;
  /// Collective. Gives a variable's values for a range of its first dimension, with NaN for those that are
  /// missing.
  using Reader = std::function<std::vector<double>(const Variable&, Range)>;

  const Variable* latitude = nullptr;
  const Variable* longitude = nullptr;
  const Variable* latitude_bounds = nullptr;
  const Variable* longitude_bounds = nullptr;
  Grid::Kind kind = Grid::Kind::rectilinear;
  Range dimensions{};  ///< The horizontal ones, as positions in the field's record shape.
  std::vector<Dimension> shape{};

  /// Nothing if the field lacks a latitude or a longitude. Throws if they do not describe a grid.
  static std::optional<Coordinates> find(const Variable& field, const Lookup& lookup);
  /// Says why `find` gives nothing, and what to do about it.
  static std::string advice(const Variable& field);

  /// Throws unless the cells' bounds are known, or can be inferred.
  void require_bounds() const;
  /// Collective. Throws, on all ranks, if the values make no sense.
  [[nodiscard]] Grid read(const Peers& peers, const Reader& reader, bool with_bounds) const;
};

bool is_latitude(const Variable& variable);
bool is_longitude(const Variable& variable);
/// Whether it is the numeric coordinate of a dimension, and is short enough for one rank to read whole.
bool is_short_axis(const Variable& variable);
/// The first index at which two lists of a coordinate's values differ by more than rounding would explain.
std::optional<std::size_t> first_difference(const Variable& coordinate, std::span<const double> one,
                                            std::span<const double> other);
/// The factor that turns an angle with these attributes into degrees.
double degrees_per_unit(const std::vector<Attribute>& attributes);
/// Throws unless the centres of this rank's cells are at the given positions, where both are known.
void require_same_centres(const Grid& grid, const std::function<Position(std::int64_t)>& other,
                          std::string_view other_name);

}  // namespace sluice::internal::client
