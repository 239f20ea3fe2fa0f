#include "protocol/platform/mpi/request.hpp"

#include <array>
#include <limits>
#include <mutex>
#include <thread>

#include "protocol/base/error.hpp"
#include "protocol/platform/os/doorbell.hpp"

namespace sluice::internal::mpi {

void check(int status, std::string_view call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error(Code::mpi, call, " failed: ", join(split_words(text.data()), " "));
}

int as_count(std::size_t count) {
  if (count > std::numeric_limits<int>::max()) throw Error(Code::limit, "a message is too large for MPI");
  return static_cast<int>(count);
}

bool is_running() {
  int started = 0;
  int finished = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  return started != 0 && finished == 0;
}

bool allows_threads() {
  int level = MPI_THREAD_SINGLE;
  check(MPI_Query_thread(&level), "MPI_Query_thread");
  return level == MPI_THREAD_MULTIPLE;
}

void leak_buffer(Bytes bytes) {
  static std::mutex mutex;
  static auto* const kept = new std::vector<Bytes>;
  const std::scoped_lock lock(mutex);
  kept->push_back(std::move(bytes));
}

bool Request::test() {
  int done = 0;
  const int status = MPI_Test(&handle_, &done, MPI_STATUS_IGNORE);
  // When any peer dies, MPICH fails whichever call happens to be polling. That does not mean that this
  // request has failed.
  if (handle_ != MPI_REQUEST_NULL) return false;
  check(status, "MPI_Test");
  return true;
}

void Request::wait(Time deadline, std::string_view activity) {
  const Time start = now();
  // A collective takes several calls to advance one stage, so each poll is a short burst.
  constexpr int burst = 16;
  for (;;) {
    for (int i = 0; i < burst; ++i) {
      if (test()) return;
    }
    if (now() > deadline) throw Error(Code::timeout, "timed out waiting for ", activity);
    std::this_thread::sleep_for(os::backoff((now() - start) / 4, std::chrono::milliseconds(10)));
  }
}

}  // namespace sluice::internal::mpi
