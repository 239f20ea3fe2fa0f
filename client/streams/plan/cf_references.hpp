#pragma once

#include <set>

#include "protocol/model/schema.hpp"

/// The attributes by which, in CF, one variable names others.
namespace sluice::internal::client {
/// The variables that belong in the same file as one with these attributes.
std::vector<std::string> referred_names(const std::vector<Attribute>& attributes);

/// What `resolve_references` has found outside the file.
struct Unresolved {
  std::set<std::string> external;  ///< Cell measures, which CF lets another file hold.
  std::set<std::string> removed;
};

/// Takes the names that are not `present` out of the attributes, except for those of cell measures. An
/// attribute that is left with none is removed.
void resolve_references(std::vector<Attribute>& attributes, const std::set<std::string>& present,
                        Unresolved& unresolved);

}  // namespace sluice::internal::client
