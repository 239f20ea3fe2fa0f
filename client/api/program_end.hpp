#pragma once

#include "protocol/base/error.hpp"

/// What happens when a program calls MPI_Finalize or exits, and has left something connected. Its output is
/// finished if that is possible. Any failure is printed, and the exit status is then not 0.
namespace sluice::internal::client {

/// MPI must be running. It may be called again, and must be once a context has attached.
void watch_program_end(bool has_attached = false);
/// For a failure that the program has no way to hear of.
void fail_at_exit(const Failure& failure);
/// Undoes sluice_init, if it was called.
void leave_launch();

}  // namespace sluice::internal::client
