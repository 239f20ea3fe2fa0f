#pragma once

#include "daemon/runtime/loop/setup.hpp"

namespace sluice::internal::daemon {

/// Runs the daemon on these ranks until it ends. MPI must be running, and the launch's other ranks must call
/// sluice_init. If the daemon cannot start, it throws on all its ranks. With `is_embedded`, the program's
/// other ranks get that error too. Without it, a launch that has clients is aborted.
void run_daemon(const ConfigSource& source, const std::string& trace_path, bool is_embedded);

}  // namespace sluice::internal::daemon
