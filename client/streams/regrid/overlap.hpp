#pragma once

#include <span>
#include <vector>

#include "client/streams/regrid/sphere.hpp"

namespace sluice::internal::client {

/// Finds the areas that cells on the sphere have in common. A polygon's edges are great circles, its corners
/// may go round either way, and it need not be convex. The object only holds scratch space.
class OverlapFinder {
 public:
  using Polygon = std::span<const Vector>;

  static double area(Polygon polygon);
  static double common_area(const Box& one, const Box& other);
  double common_area(Polygon polygon, const Box& box);
  double common_area(Polygon polygon, Polygon other);

  /// These give a vector through the centre of an area. The second polygon of a pair must be convex.
  static Vector centre(Polygon polygon);
  static Vector centre(const Box& box);
  static Vector common_centre(const Box& one, const Box& other);
  Vector common_centre(Polygon polygon, Polygon convex);

 private:
  /// Keeps the part of `clipped_` on the side of a great circle to which `normal` points.
  void clip(Vector normal);

  std::vector<Vector> clipped_;
  std::vector<Vector> scratch_;
};

}  // namespace sluice::internal::client
