#pragma once

#include "client/streams/checkpoint/checkpoint.hpp"

namespace sluice::internal::client {

/// Collective. Finds the files that a restored run continues, and tells their sinks, which are not defined
/// yet. Throws, before any file is changed, if the run would cut short or replace a file that is not its own,
/// or if its records would not fit those that a file has.
void take_over_files(Context& context, const Checkpoint& checkpoint, StreamSet& streams);

}  // namespace sluice::internal::client
