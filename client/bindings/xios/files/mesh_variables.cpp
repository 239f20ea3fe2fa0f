#include "client/bindings/xios/files/mesh_variables.hpp"

#include <algorithm>

#include "client/bindings/xios/grids/mesh.hpp"

namespace sluice::internal::xios {
namespace {

constexpr std::array locations{"node", "edge", "face"};
constexpr double no_neighbour = -999;

std::size_t location_of(const Component& part) {
  const std::int64_t corners = integer_within(*part.element, "nvertex", part.longitude_corners.width, 1);
  if (part.longitudes.width == 0 || part.latitudes.width == 0 ||
      (corners > 1 && part.longitude_corners.width == 0))
    throw part.element->error("a UGRID file needs its latitudes and longitudes",
                              corners > 1 ? ", and their bounds" : "");
  return std::min<std::size_t>(corners, locations.size()) - 1;
}

/// Collective. Only rank 0 gets the values.
MeshPart gather_part(GridStore& grids, const Component& part) {
  const Indices cells = consecutive(0, grids.peers().rank() == 0 ? part.total() : 0);
  const auto whole = [&](const CellValues& own) { return grids.fetch(part, own, cells).values; };
  return {true,
          whole(part.longitudes),
          whole(part.latitudes),
          part.longitude_corners.width,
          whole(part.longitude_corners),
          whole(part.latitude_corners)};
}

AttributeList topology_attributes(const std::string& name, std::size_t highest) {
  AttributeList attributes;
  attributes.text("cf_role", "mesh_topology")
      .text("long_name", "Topology data of 2D unstructured mesh")
      .number("topology_dimension", Type::i32, 2);
  for (std::size_t i = 0; i <= highest; ++i) {
    const std::string stem = cat(name, '_', locations.at(i));
    attributes.text(cat(locations.at(i), "_coordinates"), cat(stem, "_x ", stem, "_y"));
    if (i > 0) attributes.text(cat(locations.at(i), "_node_connectivity"), stem + "_nodes");
  }
  if (highest < 2) return attributes;
  return attributes.text("face_edge_connectivity", name + "_face_edges")
      .text("edge_face_connectivity", name + "_edge_face_links")
      .text("face_face_connectivity", name + "_face_links");
}

/// `dimensions` are those of the nodes, the edges and, if there are any, the faces.
void define_tables(FileDefinition& definition, const std::string& name, Mesh& mesh,
                   const std::vector<Dimension>& dimensions) {
  const auto table = [&](const char* variable, const char* role, const char* meaning,
                         const std::vector<Dimension>& shape, std::vector<double>& values,
                         AttributeList attributes) {
    attributes.text("cf_role", cat(role, "_connectivity"))
        .text("long_name", meaning)
        .number("start_index", Type::i32, 0);
    definition.keep_coordinate({name + variable, Type::i32, shape, attributes}, std::move(values));
  };
  const AttributeList with_gaps =
      AttributeList().number(std::string(fill_attribute), Type::i32, no_neighbour);
  const AttributeList of_nodes = mesh.has_unknown_corners ? with_gaps : AttributeList();
  const std::vector of_edges{dimensions[1], {"Two", 2}};
  table("_edge_nodes", "edge_node", "Maps every edge/link to two nodes that it connects.", of_edges,
        mesh.edge_nodes, of_nodes);
  if (dimensions.size() < 3) return;
  const std::vector of_faces{dimensions[2], {cat('n', name, "_vertex"), mesh.parts[2].corners}};
  table("_face_nodes", "face_node", "Maps every face to its corner nodes.", of_faces, mesh.face_nodes,
        of_nodes);
  table("_face_edges", "face_edge", "Maps every face to its edges.", of_faces, mesh.face_edges, with_gaps);
  table("_edge_face_links", "edge_face", "neighbor faces for edges", of_edges, mesh.edge_faces,
        AttributeList(with_gaps).text("comment", "missing neighbor faces are indicated using _FillValue"));
  table("_face_links", "face_face", "Indicates which other faces neighbor each face", of_faces,
        mesh.face_faces,
        AttributeList(with_gaps).number("flag_values", Type::i32, -1).text("flag_meanings", "out_of_mesh"));
}

}  // namespace

std::map<const Component*, GridInFile> define_mesh(FileEnvironment& environment, FileDefinition& definition,
                                                   const std::string& name, const Components& parts) {
  const Peers& peers = environment.grids.peers();
  Mesh mesh;
  std::size_t highest = 0;
  for (const Component* part : parts) {
    const std::size_t location = location_of(*part);
    highest = std::max(highest, location);
    if (!mesh.parts.at(location).is_given) mesh.parts.at(location) = gather_part(environment.grids, *part);
  }
  mesh.connect();
  mesh.has_unknown_corners = peers.any(mesh.has_unknown_corners);
  if (mesh.has_unknown_corners)
    environment.warn(
        cat("some corners of the mesh ", quote(name), " are none of its nodes, and are written as missing"));

  definition.define_dimension({"Two", 2});
  definition.keep_coordinate({name, Type::i32, {}, topology_attributes(name, highest)}, {0});
  std::vector<Dimension> dimensions;
  for (std::size_t i = 0; i <= highest; ++i) {
    MeshPart& part = mesh.parts.at(i);
    const std::string location = locations.at(i);
    dimensions.push_back({cat('n', name, '_', location), peers.gather_all(part.count()).front()});
    if (dimensions.back().length == 0) throw parts[0]->element->error("its corners make no ", location, "s");
    for (const bool is_x : {true, false}) {
      const std::string axis = is_x ? "longitude" : "latitude";
      AttributeList attributes;
      attributes.text("standard_name", axis)
          .text("long_name",
                cat(i > 0 ? "Characteristic l" : "L", axis.substr(1), " of mesh ", location, "s."))
          .text("units", is_x ? "degrees_east" : "degrees_north");
      definition.keep_coordinate({cat(name, '_', location, is_x ? "_x" : "_y"),
                                  type_in_file(*parts[0]->element),
                                  {dimensions.back()},
                                  attributes},
                                 std::move(is_x ? part.longitudes : part.latitudes));
    }
  }
  if (highest > 0) define_tables(definition, name, mesh, dimensions);

  std::map<const Component*, GridInFile> descriptions;
  for (const Component* part : parts) {
    const std::size_t location = location_of(*part);
    const std::string stem = cat(name, '_', locations.at(location));
    descriptions[part] = {{{dimensions[location].name, part->total()}},
                          {stem + "_y", stem + "_x"},
                          AttributeList().text("mesh", name).text("location", locations.at(location))};
  }
  return descriptions;
}

}  // namespace sluice::internal::xios
