#include "protocol/platform/mpi/window.hpp"

namespace sluice::internal::mpi {

std::optional<Window> Window::join(const Communicator& intercomm, bool is_front, std::optional<int> front) {
  Communicator all = intercomm.merge(!is_front);
  all.set_time_limit(std::chrono::minutes(1));
  const Communicator ranks = all.split(front ? *front + 1 : 0);
  const bool takes_part = front && ranks.size() > 1;
  // In Open MPI 4.1, windows that are made at the same moment get the same file for their shared memory. So
  // the fronts take turns.
  constexpr std::int64_t done = INT32_MAX;
  const auto await_turn = [&](std::int64_t own) {
    while (is_open_mpi && all.minimum({own}).front() != own) {
    }
  };
  MPI_Win handle = MPI_WIN_NULL;
  if (takes_part) {
    await_turn(*front);
    check(MPI_Win_create_dynamic(MPI_INFO_NULL, ranks.handle(), &handle), "MPI_Win_create_dynamic");
  }
  await_turn(done);
  if (!takes_part) return std::nullopt;
  check(MPI_Win_set_errhandler(handle, MPI_ERRORS_RETURN), "MPI_Win_set_errhandler");
  check(MPI_Win_lock_all(MPI_MODE_NOCHECK, handle), "MPI_Win_lock_all");
  return Window(handle, ranks.rank());
}

void Window::close() {
  MPI_Win handle = std::exchange(handle_, MPI_WIN_NULL);
  // Even if this fails, the next call must be made, because the other ranks wait in it.
  const int status = MPI_Win_unlock_all(handle);
  check(MPI_Win_free(&handle), "MPI_Win_free");
  check(status, "MPI_Win_unlock_all");
}

std::int64_t Window::address_of(const void* memory) {
  MPI_Aint address = 0;
  check(MPI_Get_address(memory, &address), "MPI_Get_address");
  return address;
}

void Window::attach(std::span<std::byte> memory) const {
  check(MPI_Win_attach(handle_, memory.data(), std::ssize(memory)), "MPI_Win_attach");
}

void Window::detach(std::span<std::byte> memory) const {
  check(MPI_Win_detach(handle_, memory.data()), "MPI_Win_detach");
}

void Window::publish(std::int64_t address, std::int64_t word) const {
  check(MPI_Win_sync(handle_), "MPI_Win_sync");
  check(MPI_Accumulate(&word, 1, MPI_INT64_T, rank_, address, 1, MPI_INT64_T, MPI_REPLACE, handle_),
        "MPI_Accumulate");
  check(MPI_Win_flush(rank_, handle_), "MPI_Win_flush");
}

Request Window::start_load(int rank, std::int64_t address, std::int64_t& word) const {
  Request request;
  check(MPI_Rget_accumulate(nullptr, 0, MPI_INT64_T, &word, 1, MPI_INT64_T, rank, address, 1, MPI_INT64_T,
                            MPI_NO_OP, handle_, request.slot()),
        "MPI_Rget_accumulate");
  return request;
}

Request Window::start_get(int rank, std::int64_t address, std::span<std::byte> buffer) const {
  Request request;
  const int count = as_count(buffer.size());
  check(MPI_Rget(buffer.data(), count, MPI_BYTE, rank, address, count, MPI_BYTE, handle_, request.slot()),
        "MPI_Rget");
  return request;
}

}  // namespace sluice::internal::mpi
