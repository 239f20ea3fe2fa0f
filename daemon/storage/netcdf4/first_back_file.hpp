#pragma once

#include "daemon/storage/format/format.hpp"

namespace sluice::internal::daemon {

using OpenOnCrew = std::function<std::unique_ptr<FormatFile>(const mpi::Communicator&)>;

/// Opens a NetCDF-4 file that only one process can write. The crew's first back opens it as a crew of one,
/// and the other backs send it their writes.
std::unique_ptr<FormatFile> open_on_first_back(const mpi::Communicator& crew, const OpenOnCrew& open);

}  // namespace sluice::internal::daemon
