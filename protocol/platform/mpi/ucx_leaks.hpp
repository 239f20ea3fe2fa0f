#pragma once

/// Workarounds for two leaks of MPICH over UCX. With another MPI they do nothing.
namespace sluice::internal::mpi {

/// Call it before a library commits datatypes that are not contiguous. MPICH 5.0 frees its record of such a
/// type only if the record's address, cut to an `int`, is positive. So this has the heap go on at addresses
/// that are good for at least a GiB. That changes the whole process, so prefer calls that make no such type.
void avoid_datatype_leak();
/// For a daemon rank as it starts. The process is ours, and its heap has no gaps yet for the leak to fill.
void avoid_datatype_leak_from_the_start();
/// Whether datatypes leak, and the process is a model's.
bool should_avoid_datatypes();

/// UCX queues an entry for each range of memory that the process unmaps, as it does when it closes a file,
/// and empties that queue only when memory is next registered. This registers some, at most ten times a
/// second, so call it often. `sluice serve` starts MPI itself and has UCX limit the queue, and there it does
/// nothing.
void empty_unmap_queue();

}  // namespace sluice::internal::mpi
