#include "client/streams/regrid/sphere.hpp"

#include <algorithm>

namespace sluice::internal::client {

Vector Vector::of(Position position) {
  const double radius = std::abs(position.latitude) == 90 ? 0 : std::cos(position.latitude * degree);
  const double longitude = eastward(0, position.longitude) * degree;
  return {radius * std::cos(longitude), radius * std::sin(longitude), std::sin(position.latitude * degree)};
}

double angle_between(Vector one, Vector other) {
  return 2 * std::asin(std::min(1.0, (one - other).length() / 2));
}

Box Box::of(double south, double north, double west, double east) {
  const double turns = std::floor(west / 360) * 360;
  return {std::max(south, -90.0), std::min(north, 90.0), west - turns, std::min(east, west + 360) - turns};
}

Box Box::around(Position centre, double radius) {
  const double height = radius / degree;
  const bool has_pole = std::abs(centre.latitude) + height >= 90;
  const double width =
      has_pole ? 180 : std::asin(std::sin(radius) / std::cos(centre.latitude * degree)) / degree;
  return of(centre.latitude - height, centre.latitude + height, centre.longitude - width,
            centre.longitude + width);
}

Box Box::around(std::span<const Position> corners) {
  Box box{90, -90, corners.back().longitude, corners.back().longitude};
  double longitude = box.west;
  double longest = 0;
  Position previous = corners.back();
  for (const Position& corner : corners) {
    const double turn = eastward(previous.longitude, corner.longitude);
    longitude += turn;
    longest = std::max(longest, std::abs(turn));
    box = {std::min(box.south, corner.latitude), std::max(box.north, corner.latitude),
           std::min(box.west, longitude), std::max(box.east, longitude)};
    previous = corner;
  }
  const bool has_pole = std::abs(longitude - corners.back().longitude) > 180 || longest > 179;
  if (has_pole) return box.south + box.north > 0 ? Box{box.south, 90, 0, 360} : Box{-90, box.north, 0, 360};
  // An edge bulges towards the pole, most of all if both its ends are at the outermost latitude.
  const auto bulged = [&](double latitude) {
    return std::atan2(std::tan(latitude * degree), std::cos(longest * degree / 2)) / degree;
  };
  return of(std::min(box.south, bulged(box.south)), std::max(box.north, bulged(box.north)), box.west,
            box.east);
}

double Box::area() const {
  return 2 * std::cos((north + south) * degree / 2) * std::sin((north - south) * degree / 2) * (east - west) *
         degree;
}

TangentPlane::TangentPlane(Position centre)
    : centre_(Vector::of(centre)),
      east_(Vector::of({0, centre.longitude + 90})),
      north_(centre_.cross(east_)) {}

TangentPlane::Point TangentPlane::operator()(Vector point) const {
  const double scale = 2 / std::max(1 + centre_.dot(point), 1e-9);
  return {scale * east_.dot(point - centre_), scale * north_.dot(point - centre_)};
}

}  // namespace sluice::internal::client
