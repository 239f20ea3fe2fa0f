#pragma once

#include <mpi.h>

#include <string_view>
#include <utility>

#include "protocol/base/basics.hpp"

namespace sluice::internal::mpi {

#ifdef OPEN_MPI
inline constexpr bool is_open_mpi = true;
#else
inline constexpr bool is_open_mpi = false;
#endif

/// Turns the status of a failed MPI call into an Error.
void check(int status, std::string_view call);
/// Converts a count to MPI's `int`. Throws if it does not fit.
int as_count(std::size_t count);
bool is_running();
/// Whether MPI provides MPI_THREAD_MULTIPLE.
bool allows_threads();
/// Keeps a buffer allocated until the process ends, because MPI may still access the buffer of an abandoned
/// transfer.
void leak_buffer(Bytes bytes);

/// A nonblocking MPI operation. If it is destroyed while pending, it is abandoned and not waited for, because
/// its peer may be dead. Its buffer must then never be freed.
class Request {
 public:
  Request() = default;
  Request(Request&& other) noexcept : handle_(std::exchange(other.handle_, MPI_REQUEST_NULL)) {}
  Request& operator=(Request&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Request() = default;

  /// Returns the handle to pass to the MPI call that starts the operation.
  MPI_Request* slot() { return &handle_; }
  bool test();
  /// Waits without spinning, unlike MPI_Wait. Throws at the deadline, with the message "timed out waiting for
  /// `activity`".
  void wait(Time deadline, std::string_view activity);

 private:
  MPI_Request handle_ = MPI_REQUEST_NULL;
};

}  // namespace sluice::internal::mpi
