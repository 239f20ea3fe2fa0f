#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace sluice::internal::xios {

/// The nodes, the edges or the faces of a mesh, in degrees.
struct MeshPart {
  bool is_given = false;
  std::vector<double> longitudes{};
  std::vector<double> latitudes{};
  std::int64_t corners = 0;  ///< Of each cell.
  std::vector<double> corner_longitudes{};
  std::vector<double> corner_latitudes{};

  [[nodiscard]] std::int64_t count() const { return std::ssize(longitudes); }
};

/// An unstructured mesh, whole. Its tables have indices, and NaN where there is none.
struct Mesh {
  /// Fills the tables, and adds the nodes and the edges that are not given in the order of their first use.
  void connect();

  std::array<MeshPart, 3> parts{};  ///< The nodes, the edges and the faces.
  std::vector<double> edge_nodes{};
  std::vector<double> edge_faces{};
  std::vector<double> face_nodes{};
  std::vector<double> face_edges{};
  std::vector<double> face_faces{};
  bool has_unknown_corners = false;  ///< Some corner is none of the given nodes.
};

}  // namespace sluice::internal::xios
