#pragma once

#include "client/streams/checkpoint/saved_run.hpp"
#include "client/streams/run/stream_set.hpp"

namespace sluice::internal::client {

/// Writes the streams' state to a NetCDF file. `saved` says what is known of the run, apart from its streams.
/// The ticket also covers all output before it.
Ticket write_checkpoint(Context& context, const std::string& path, SavedRun saved, StreamSet& streams);

}  // namespace sluice::internal::client
