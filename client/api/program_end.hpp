#pragma once

#include "protocol/base/error.hpp"

/// Handles a program that calls MPI_Finalize or exits while a context is still connected. The output is
/// finished if possible. Any failure is printed, and the exit status is then not 0.
namespace sluice::internal::client {

/// Registers the actions for MPI_Finalize and for the exit. MPI must be running. It may be called again, and
/// must be called again after a context has attached.
void watch_program_end(bool has_attached = false);
/// Prints a failure that cannot be returned to the program, and makes the exit status 1 instead of 0.
void fail_at_exit(const Failure& failure);
/// Undoes sluice_init, if it was called.
void leave_launch();

}  // namespace sluice::internal::client
