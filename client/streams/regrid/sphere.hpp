#pragma once

#include <cmath>
#include <numbers>
#include <span>

namespace sluice::internal::client {

/// Geometry on the unit sphere. Latitudes and longitudes are in degrees, and other angles in radians.

inline constexpr double degree = std::numbers::pi / 180;

struct Position {
  double latitude = 0;
  double longitude = 0;

  [[nodiscard]] bool is_known() const { return !std::isunordered(latitude, longitude); }
};

struct Vector {
  double x = 0;
  double y = 0;
  double z = 0;

  static Vector of(Position position);
  Vector operator+(Vector other) const { return {x + other.x, y + other.y, z + other.z}; }
  Vector operator-(Vector other) const { return {x - other.x, y - other.y, z - other.z}; }
  Vector operator*(double factor) const { return {x * factor, y * factor, z * factor}; }
  [[nodiscard]] double dot(Vector other) const { return x * other.x + y * other.y + z * other.z; }
  [[nodiscard]] Vector cross(Vector other) const {
    return {y * other.z - z * other.y, z * other.x - x * other.z, x * other.y - y * other.x};
  }
  [[nodiscard]] double length() const { return std::sqrt(dot(*this)); }
};

double angle_between(Vector one, Vector other);
/// The difference of two longitudes, from -180 to 180.
inline double eastward(double from, double to) { return std::remainder(to - from, 360.0); }

/// A region between two circles of latitude and two meridians. `west` is from 0 to 360, and `east` is at most
/// 360 beyond it.
struct Box {
  double south = 0;
  double north = 0;
  double west = 0;
  double east = 0;

  /// Takes any longitudes with `west` below `east`.
  static Box of(double south, double north, double west, double east);
  /// One that holds all points within this angle of the centre.
  static Box around(Position centre, double radius);
  /// One that holds the polygon with these corners, and with great circles as its edges.
  static Box around(std::span<const Position> corners);
  [[nodiscard]] double area() const;
};

/// The projection onto the plane that touches the sphere at one point. It is stereographic, so it keeps
/// circles.
class TangentPlane {
 public:
  struct Point {
    double x = 0;
    double y = 0;
  };

  explicit TangentPlane(Position centre);
  [[nodiscard]] Point operator()(Vector point) const;

 private:
  Vector centre_;
  Vector east_;
  Vector north_;
};

}  // namespace sluice::internal::client
