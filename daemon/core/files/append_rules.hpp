#pragma once

#include <array>

#include "protocol/model/schema.hpp"

/// The rules for appending a collection to an existing file, whose header may be older and may hold more.
namespace sluice::internal::daemon {
/// If two variables differ in one of these attributes, the numbers that they store mean different things.
inline constexpr std::array meaning_attributes{"scale_factor", "add_offset", "units", "calendar",
                                               "missing_value"};

/// An attribute in which two variables differ, with both values as text.
struct AttributeDifference {
  std::string attribute;
  std::string ours;
  std::string theirs;
};
/// Returns the first of `meaning_attributes` in which the variables differ. Only scale_factor and add_offset
/// also count as different when one variable lacks them.
std::optional<AttributeDifference> difference_in_meaning(const Variable& ours, const Variable& theirs);
/// Throws if the collection's attributes would change the meaning of the records in the file.
void require_same_meaning(const Schema& collection, const Schema& file,
                          const std::vector<std::int32_t>& positions);

/// Returns the file's header, with the variables that only the collection has, and their dimensions, added at
/// the end.
Schema with_new_variables(Schema file, const Schema& collection);

/// Returns the position in the file of each of the collection's variables. Throws if the collection's records
/// cannot be written to the file.
std::vector<std::int32_t> match_variables(const Schema& collection, const Schema& file);

/// Returns the file's header with the attributes of `after`. An attribute that `before` has and `after` lacks
/// is removed. One that neither has is kept. `positions` comes from match_variables.
Schema with_attributes(Schema file, const std::vector<std::int32_t>& positions, const Schema& before,
                       const Schema& after);

}  // namespace sluice::internal::daemon
