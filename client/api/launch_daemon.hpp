#pragma once

#include "protocol/base/basics.hpp"
#include "protocol/platform/os/handles.hpp"

/// What a model's process does about a daemon that is in its own launch.
namespace sluice::internal::client {

/// A batch system ends a job with SIGTERM, and mpiexec kills the daemon as soon as a model rank has died of
/// it. So from this call on, the model runs on after that signal, until the daemon has closed its files. It
/// has no effect if the program handles or ignores the signal itself.
void delay_termination();
void stop_delaying_termination();
/// If the process has had that signal, this keeps its sends moving and never returns.
void await_delayed_termination();

/// Names the doorbell of a daemon rank on this host. The process then passes SIGTERM on to that rank, and can
/// tell when it has finished, or has died. Only the first call has an effect.
void watch_daemon_rank(const MemoryHandle& doorbell);
/// Whether that rank has died, and the daemon's other ranks have had time to close the files. That time is at
/// most `patience`.
bool has_daemon_rank_died(Duration patience = Duration::max());

}  // namespace sluice::internal::client
