#pragma once

#include "daemon/runtime/loop/setup.hpp"

namespace sluice::internal::daemon {

/// Makes these ranks the daemon, until it ends. MPI is running, and the launch's other ranks call
/// sluice_init. If it cannot start it throws, on all its ranks. A program's other ranks then get that error
/// too if it `is_embedded` in that program; otherwise it ends the whole launch.
void run_daemon(const ConfigSource& source, const std::string& trace_path, bool is_embedded);

}  // namespace sluice::internal::daemon
