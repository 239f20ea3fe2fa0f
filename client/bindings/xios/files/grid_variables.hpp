#pragma once

#include "client/bindings/xios/files/file_definition.hpp"

namespace sluice::internal::xios {

/// How a field on some grid appears in one file.
struct GridInFile {
  std::vector<Dimension> dimensions{};     ///< Slowest first.
  std::vector<std::string> coordinates{};  ///< The variables for its attribute `coordinates`.
  AttributeList attributes{};
};

inline constexpr const char* bounds_dimension = "axis_nbounds";

/// Defines the dimensions and the coordinates of a file's grids, under XIOS's names. Its calls are
/// collective.
class GridVariables {
 public:
  /// `grids` are those of all the file's fields.
  GridVariables(FileEnvironment& environment, FileDefinition& definition, const Element& file,
                const std::vector<const Grid*>& grids);

  GridInFile describe(const Grid& grid);

 private:
  GridInFile describe_domain(const Component& domain);
  GridInFile describe_axis(const Component& axis);

  GridStore& grids_;
  FileDefinition& definition_;
  bool has_several_domains_ = false;
  std::map<const Component*, GridInFile> mesh_parts_;
  std::map<std::string, const Component*> domains_;
  std::map<std::string, const Component*> axes_;
};

}  // namespace sluice::internal::xios
