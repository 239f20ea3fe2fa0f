#pragma once

#include <set>

#include "client/streams/plan/field.hpp"
#include "protocol/model/schema.hpp"

/// The attributes by which, in CF, one variable names others.
namespace sluice::internal::client {
/// The variables that belong in the same file as one with these attributes.
std::vector<std::string> referred_names(const std::vector<Attribute>& attributes);

/// Those of them that have any of these dimensions, or that are no field.
std::set<std::string> names_along(const std::vector<Attribute>& attributes,
                                  std::span<const Dimension> dimensions, const FieldLookup& lookup);

/// Takes these names out of the attributes.
void remove_references(std::vector<Attribute>& attributes, const std::set<std::string>& names);
/// Replaces the old names with the new ones. An empty new name removes the old one.
void rename_references(std::vector<Attribute>& attributes, const std::map<std::string, std::string>& names);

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
