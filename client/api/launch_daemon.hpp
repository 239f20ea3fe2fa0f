#pragma once

#include "protocol/platform/os/handles.hpp"

/// What a model's process does about a daemon that is in its own launch.
namespace sluice::internal::client {

/// A batch system ends a job with SIGTERM, and mpiexec kills the daemon as soon as a model rank has died of
/// it. So from this call on, that signal first lets the daemon close its files. It has no effect if the
/// program handles or ignores the signal itself.
void delay_termination();

/// Names the doorbell of a daemon rank on this host. The process then passes SIGTERM on to that rank, and can
/// tell when it has finished, or has died. Only the first call has an effect.
void watch_daemon_rank(const MemoryHandle& doorbell);
bool has_daemon_rank_died();

}  // namespace sluice::internal::client
