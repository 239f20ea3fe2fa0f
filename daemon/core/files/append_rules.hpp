#pragma once

#include <array>

#include "protocol/model/schema.hpp"

/// How a collection's schema relates to the header of a file, which may be older and hold more.
namespace sluice::internal::daemon {
/// Variables that differ in one of these store numbers that mean different things.
inline constexpr std::array meaning_attributes{"scale_factor", "add_offset", "units", "calendar",
                                               "missing_value"};

struct AttributeDifference {
  std::string attribute;
  std::string ours;
  std::string theirs;
};
std::optional<AttributeDifference> difference_in_meaning(const Variable& ours, const Variable& theirs);
/// Throws if the collection's attributes would give the file's records another meaning.
void require_same_meaning(const Schema& collection, const Schema& file,
                          const std::vector<std::int32_t>& positions);

/// The file's header with the variables that only the collection has, and their dimensions, at its end.
Schema with_new_variables(Schema file, const Schema& collection);

/// The file's position for each of the collection's variables. Throws unless its records can go into the
/// file.
std::vector<std::int32_t> match_variables(const Schema& collection, const Schema& file);

/// The file's header with the collection's attributes. Those that `before` had and `after` lacks are removed;
/// those that neither has stay. `positions` are from match_variables.
Schema with_attributes(Schema file, const std::vector<std::int32_t>& positions, const Schema& before,
                       const Schema& after);

}  // namespace sluice::internal::daemon
