#pragma once

/// Workarounds for two leaks of MPICH over UCX. With another MPI they do nothing.
namespace sluice::internal::mpi {

/// Call this before a library commits datatypes that are not contiguous. MPICH 5.0 frees its record of such a
/// type only if the record's address, truncated to an `int`, is positive. So this moves the end of the heap
/// to where at least a GiB of addresses meet that condition. That affects the whole process, so prefer calls
/// that make no such type.
void avoid_datatype_leak();
/// Does the same for a daemon rank as it starts. The process belongs to Sluice, and its heap has no gaps yet
/// that the leaked records could fill.
void avoid_datatype_leak_from_the_start();
/// Whether datatypes leak and the process belongs to a model.
bool should_avoid_datatypes();

/// UCX queues an entry for each range of memory that the process unmaps, as it does when it closes a file. It
/// empties that queue only when memory is next registered. This function registers some memory, at most ten
/// times a second, so call it often. It does nothing in `sluice serve`, which starts MPI itself and has UCX
/// limit the queue.
void empty_unmap_queue();

}  // namespace sluice::internal::mpi
