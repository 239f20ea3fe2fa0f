#pragma once

#include "client/streams/plan/stream_plan.hpp"

/// The errors for a YAML whose names do not meet the model's.
namespace sluice::internal::client {

/// For an entry that needs a field of this name, which the context has not defined.
Error unknown_field(const OutputRule& output, const Located& name, const Fields& fields);

/// Throws if the context has fields and no stream takes any of them, unless the YAML says that it wants
/// nothing of this context. The message has the likeliest cause.
void require_some_output(const ContextSetup& setup, const Fields& fields,
                         const std::vector<StreamPlan>& streams);

}  // namespace sluice::internal::client
