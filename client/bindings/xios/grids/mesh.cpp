#include "client/bindings/xios/grids/mesh.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "client/streams/regrid/sphere.hpp"

namespace sluice::internal::xios {
namespace {

constexpr double none = std::numeric_limits<double>::quiet_NaN();

/// Finds a mesh's nodes by their positions, which may differ by rounding.
class NodeFinder {
 public:
  explicit NodeFinder(MeshPart& nodes) : nodes_(nodes) {
    for (std::int64_t i = 0; i < nodes.count(); ++i)
      by_place_.emplace(place_of(nodes.longitudes[i], nodes.latitudes[i], 0), i);
  }

  double index_of(double longitude, double latitude) {
    for (int corner = 0; corner < 8; ++corner) {
      const auto found = by_place_.find(place_of(longitude, latitude, corner));
      if (found != by_place_.end()) return static_cast<double>(found->second);
    }
    if (nodes_.is_given) return none;
    by_place_.emplace(place_of(longitude, latitude, 0), nodes_.count());
    nodes_.longitudes.push_back(longitude);
    nodes_.latitudes.push_back(latitude);
    return static_cast<double>(nodes_.count() - 1);
  }

 private:
  using Place = std::array<std::int64_t, 3>;

  /// The cube that holds a point or, for each bit of `corner`, the nearer neighbour along that axis. A cube
  /// is a few centimetres of the Earth wide.
  static Place place_of(double longitude, double latitude, int corner) {
    const auto [x, y, z] = client::Vector::of({latitude, longitude}) * 1e8;
    const auto index = [](double value, bool takes_neighbour) -> std::int64_t {
      const double nearest = std::round(value);
      return std::llround(takes_neighbour ? nearest + std::copysign(1, value - nearest) : nearest);
    };
    return {index(x, (corner & 1) != 0), index(y, (corner & 2) != 0), index(z, (corner & 4) != 0)};
  }

  MeshPart& nodes_;
  std::map<Place, std::int64_t> by_place_;
};

std::vector<double> nodes_of(const MeshPart& part, NodeFinder& finder) {
  std::vector<double> nodes;
  for (std::size_t i = 0; i < part.corner_longitudes.size(); ++i)
    nodes.push_back(finder.index_of(part.corner_longitudes[i], part.corner_latitudes[i]));
  return nodes;
}

}  // namespace

void Mesh::connect() {
  auto& [nodes, edges, faces] = parts;
  NodeFinder finder(nodes);
  edge_nodes = nodes_of(edges, finder);
  face_nodes = nodes_of(faces, finder);
  const auto is_none = [](double index) { return std::isnan(index); };
  has_unknown_corners = std::ranges::any_of(edge_nodes, is_none) || std::ranges::any_of(face_nodes, is_none);

  std::map<std::pair<double, double>, std::int64_t> by_ends;
  for (std::int64_t edge = 0; edge < edges.count(); ++edge) {
    if (!std::isunordered(edge_nodes[2 * edge], edge_nodes[2 * edge + 1]))
      by_ends.emplace(std::minmax(edge_nodes[2 * edge], edge_nodes[2 * edge + 1]), edge);
  }
  face_edges.assign(face_nodes.size(), none);
  for (std::int64_t at = 0; at < std::ssize(face_nodes); ++at) {
    const double from = face_nodes[at];
    const double to = face_nodes[at - at % faces.corners + (at + 1) % faces.corners];
    if (std::isunordered(from, to) || from == to) continue;
    if (!edges.is_given && by_ends.emplace(std::minmax(from, to), edges.count()).second) {
      const double west = nodes.longitudes[std::llround(from)];
      edges.longitudes.push_back(west + client::eastward(west, nodes.longitudes[std::llround(to)]) / 2);
      edges.latitudes.push_back((nodes.latitudes[std::llround(from)] + nodes.latitudes[std::llround(to)]) /
                                2);
      edge_nodes.insert(edge_nodes.end(), {from, to});
    }
    if (const auto edge = by_ends.find(std::minmax(from, to)); edge != by_ends.end())
      face_edges[at] = static_cast<double>(edge->second);
  }

  edge_faces.assign(edge_nodes.size(), none);
  face_faces.assign(face_nodes.size(), none);
  for (const bool are_all_known : {false, true}) {
    for (std::int64_t at = 0; at < std::ssize(face_edges); ++at) {
      if (is_none(face_edges[at])) continue;
      double* const sides = &edge_faces[2 * std::llround(face_edges[at])];
      const std::int64_t face = at / faces.corners;
      if (are_all_known) {
        face_faces[at] = sides[0] == static_cast<double>(face) ? sides[1] : sides[0];
      } else {
        sides[is_none(sides[0]) ? 0 : 1] = static_cast<double>(face);
      }
    }
  }
}

}  // namespace sluice::internal::xios
