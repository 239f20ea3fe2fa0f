#include "client/streams/regrid/overlap.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace sluice::internal::client {
namespace {

/// It is positive if the corners go round anticlockwise. The differences keep a small triangle precise.
double triangle_area(Vector a, Vector b, Vector c) {
  return 2 * std::atan2(b.dot((c - b).cross(a - b)), 1 + a.dot(b) + b.dot(c) + c.dot(a));
}

double signed_area(std::span<const Vector> polygon) {
  double area = 0;
  for (std::size_t i = 2; i < polygon.size(); ++i)
    area += triangle_area(polygon[0], polygon[i - 1], polygon[i]);
  return area;
}

/// An edge, cut where it crosses the circle of latitude at the height `z`.
class CutEdge {
 public:
  CutEdge(Vector from, Vector to, double z) : points_{from} {
    const Vector chord = to - from;
    const Vector tangent = chord - from * chord.dot(from);
    if (const double sine = tangent.length(); sine > 0) {
      // The edge is from cos t + along sin t. With u = tan(t / 2), its height is z at the roots of a
      // quadratic.
      const Vector along = tangent * (1 / sine);
      const double last = sine / (1 + from.dot(to));
      const double discriminant = along.z * along.z - (z + from.z) * (z - from.z);
      const double q = along.z + std::copysign(std::sqrt(std::max(0.0, discriminant)), along.z);
      std::array roots{(z - from.z) / q, q / (z + from.z)};
      if (roots[1] < roots[0]) std::swap(roots[0], roots[1]);
      for (const double u : roots) {
        if (discriminant > 0 && u > 0 && u < last)
          points_.at(count_++) = (from * (1 - u * u) + along * (2 * u)) * (1 / (1 + u * u));
      }
    }
    points_.at(count_++) = to;
  }

  [[nodiscard]] std::span<const Vector> points() const { return std::span(points_).first(count_); }

 private:
  std::array<Vector, 4> points_;
  std::size_t count_ = 1;
};

/// The signed area of the polygon's part above the height `z`. Each piece of an edge adds its triangle with
/// the north pole if it lies above, and otherwise its sector of the polar cap.
double area_above(std::span<const Vector> polygon, double z) {
  double area = 0;
  std::size_t pieces = 0;
  std::size_t pieces_above = 0;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const CutEdge edge(polygon[i], polygon[(i + 1) % polygon.size()], z);
    for (std::size_t k = 1; k < edge.points().size(); ++k, ++pieces) {
      const Vector a = edge.points()[k - 1];
      const Vector b = edge.points()[k];
      const bool is_above = a.z + b.z >= z * (a + b).length();
      pieces_above += is_above ? 1 : 0;
      area += is_above ? triangle_area({0, 0, 1}, a, b)
                       : (1 - z) * std::atan2(a.cross(b - a).z, a.x * b.x + a.y * b.y);
    }
  }
  // The sum has large terms that cancel, so a polygon on one side gets its exact value instead.
  if (pieces_above == pieces) return signed_area(polygon);
  return pieces_above == 0 && std::abs(area) < 1e-9 * (1 - z) ? 0 : area;
}

}  // namespace

double OverlapFinder::area(Polygon polygon) { return std::abs(signed_area(polygon)); }

double OverlapFinder::common_area(const Box& one, const Box& other) {
  const double south = std::max(one.south, other.south);
  const double north = std::min(one.north, other.north);
  double width = 0;
  for (const double turn : {-360.0, 0.0, 360.0})
    width += std::max(0.0, std::min(one.east, other.east + turn) - std::max(one.west, other.west + turn));
  return south < north ? Box{south, north, 0, width}.area() : 0;
}

Vector OverlapFinder::centre(Polygon polygon) {
  Vector sum;
  for (std::size_t i = 2; i < polygon.size(); ++i) {
    const Vector middle = polygon[0] + polygon[i - 1] + polygon[i];
    sum = sum + middle * (triangle_area(polygon[0], polygon[i - 1], polygon[i]) / middle.length());
  }
  return signed_area(polygon) < 0 ? sum * -1 : sum;
}

Vector OverlapFinder::centre(const Box& box) {
  const auto [south, north, west, east] =
      std::array{box.south * degree, box.north * degree, box.west * degree, box.east * degree};
  const double radial = (north - south) / 2 + (std::sin(2 * north) - std::sin(2 * south)) / 4;
  return {radial * (std::sin(east) - std::sin(west)), radial * (std::cos(west) - std::cos(east)),
          (east - west) * (std::cos(2 * south) - std::cos(2 * north)) / 4};
}

Vector OverlapFinder::common_centre(const Box& one, const Box& other) {
  Vector sum;
  for (const double turn : {-360.0, 0.0, 360.0}) {
    const Box common{std::max(one.south, other.south), std::min(one.north, other.north),
                     std::max(one.west, other.west + turn), std::min(one.east, other.east + turn)};
    if (common.south < common.north && common.west < common.east) sum = sum + centre(common);
  }
  return sum;
}

Vector OverlapFinder::common_centre(Polygon polygon, Polygon convex) {
  const double turn = signed_area(convex) < 0 ? -1 : 1;
  clipped_.assign(polygon.begin(), polygon.end());
  for (std::size_t i = 0; i < convex.size(); ++i) {
    const Vector edge = convex[(i + 1) % convex.size()] - convex[i];
    if (edge.length() > 1e-12) clip(convex[i].cross(edge) * turn);
  }
  return centre(clipped_);
}

void OverlapFinder::clip(Vector normal) {
  scratch_.clear();
  for (std::size_t i = 0; i < clipped_.size(); ++i) {
    const Vector from = clipped_[i];
    const Vector to = clipped_[(i + 1) % clipped_.size()];
    const double from_side = normal.dot(from);
    const double to_side = normal.dot(to);
    if (from_side >= 0) scratch_.push_back(from);
    if ((from_side > 0 && to_side < 0) || (from_side < 0 && to_side > 0)) {
      const Vector crossing = from + (to - from) * (from_side / (from_side - to_side));
      scratch_.push_back(crossing * (1 / crossing.length()));
    }
  }
  clipped_.swap(scratch_);
}

double OverlapFinder::common_area(Polygon polygon, const Box& box) {
  if (box.east - box.west > 120) {  // Two meridians bound only less than half the sphere.
    const double middle = (box.west + box.east) / 2;
    return common_area(polygon, {box.south, box.north, box.west, middle}) +
           common_area(polygon, {box.south, box.north, middle, box.east});
  }
  clipped_.assign(polygon.begin(), polygon.end());
  clip(Vector::of({0, box.west + 90}));
  clip(Vector::of({0, box.east + 90}) * -1);
  if (clipped_.size() < 3) return 0;
  // A southern polygon is mirrored, since the sums are most precise near the north pole.
  const double side = clipped_.front().z < 0 ? -1 : 1;
  for (Vector& corner : clipped_) corner.z *= side;
  const double area = area_above(clipped_, std::sin(side * box.south * degree)) -
                      area_above(clipped_, std::sin(side * box.north * degree));
  return signed_area(polygon) < 0 ? -area : area;
}

double OverlapFinder::common_area(Polygon polygon, Polygon other) {
  double area = 0;
  for (std::size_t i = 2; i < other.size(); ++i) {
    const std::array triangle{other[0], other[i - 1], other[i]};
    const double own_area = signed_area(triangle);
    if (own_area == 0) continue;
    const double turn = own_area > 0 ? 1 : -1;
    clipped_.assign(polygon.begin(), polygon.end());
    for (std::size_t k = 0; k < triangle.size(); ++k)
      clip(triangle.at(k).cross(triangle.at((k + 1) % 3) - triangle.at(k)) * turn);
    area += turn * signed_area(clipped_);
  }
  return (signed_area(polygon) < 0) != (signed_area(other) < 0) ? -area : area;
}

}  // namespace sluice::internal::client
