#pragma once

#include "protocol/schema.hpp"

/// How a collection's schema relates to the header of a file, which may be older and hold more.
namespace sluice::daemon {
using namespace protocol;

/// The file's position for each of the collection's variables. Throws unless its records can go into the
/// file.
std::vector<std::int32_t> match_variables(const Schema& collection, const Schema& file);

/// The file's header with the collection's attributes. Those that `before` had and `after` lacks are removed;
/// those that neither has stay. `positions` are from match_variables.
Schema with_attributes(Schema file, const std::vector<std::int32_t>& positions, const Schema& before,
                       const Schema& after);

}  // namespace sluice::daemon
