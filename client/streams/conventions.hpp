#pragma once

#include "client/streams/plan.hpp"

/// What CF's attributes say of a field's values, and what they must say once a stream has changed those.
namespace sluice::client {

/// See VariablePlan::marker.
Bytes marker_of(const Variable& field);
/// Why the plan would give wrong values, as in "is packed already", or nothing.
std::string obstacle_to(const VariablePlan& plan);
/// `instant_time` names the time coordinate of instants, if the file has reductions too.
std::vector<Attribute> attributes_of(const VariablePlan& plan, const std::string& time,
                                     const std::string& instant_time);

}  // namespace sluice::client
