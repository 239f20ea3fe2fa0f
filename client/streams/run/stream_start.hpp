#pragma once

#include "client/streams/checkpoint/checkpoint.hpp"

namespace sluice::internal::client {

/// Collective. Plans and builds a context's streams, and checks them against the files on disk and against
/// the other contexts. `time` is that of the first step, and `checkpoint` is null in a new run. If it throws,
/// nothing has changed, and no file has been begun.
std::unique_ptr<StreamSet> start_streams(const ModelAccess& model, ModelClock clock, Instant time,
                                         const Checkpoint* checkpoint);

/// Collective. Throws if it has turned out, since the start, that no context has a field which one of this
/// context's streams needs.
void check_pooled_fields(Context& context, const StreamSet& streams);

}  // namespace sluice::internal::client
