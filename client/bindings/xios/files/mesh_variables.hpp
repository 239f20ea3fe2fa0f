#pragma once

#include "client/bindings/xios/files/grid_variables.hpp"

namespace sluice::internal::xios {

/// Collective. Defines a UGRID mesh from the unstructured domains that have its name: those of its nodes, its
/// edges or its faces, as their `nvertex` tells. Rank 0 derives the connectivity, and the parts that are not
/// given, from the cells' corners.
std::map<const Component*, GridInFile> define_mesh(FileEnvironment& environment, FileDefinition& definition,
                                                   const std::string& name, const Components& parts);

}  // namespace sluice::internal::xios
