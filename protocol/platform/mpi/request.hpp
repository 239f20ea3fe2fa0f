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
/// A checked narrowing to MPI's counts.
int as_count(std::size_t count);
bool is_running();
bool allows_threads();
/// MPI may yet touch the buffer of an abandoned transfer.
void leak_buffer(Bytes bytes);

/// A nonblocking operation. One that is dropped while pending is abandoned, not awaited, since its peer may
/// be dead. Its buffer must then never be freed.
class Request {
 public:
  Request() = default;
  Request(Request&& other) noexcept : handle_(std::exchange(other.handle_, MPI_REQUEST_NULL)) {}
  Request& operator=(Request&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Request() = default;

  /// For the call that starts the operation.
  MPI_Request* slot() { return &handle_; }
  bool test();
  /// Waits without spinning, which MPI_Wait would do. Throws at the deadline; `activity` completes
  /// "timed out waiting for ...".
  void wait(Time deadline, std::string_view activity);

 private:
  MPI_Request handle_ = MPI_REQUEST_NULL;
};

}  // namespace sluice::internal::mpi
