#pragma once

#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::mpi {

/// A dynamic one-sided MPI window between a front, which is its rank 0, and those of its clients that use the
/// pull transport. Every rank holds a shared passive-target lock on all ranks for the window's whole life,
/// because taking or releasing a lock waits for the target. A window that is destroyed without `close` is
/// abandoned, because closing needs every rank.
class Window {
 public:
  /// Creates one window for each front. It is collective over both sides of `intercomm`. A front passes its
  /// own index as `front`, and a client that pulls passes the index of its front. Returns nothing on a rank
  /// that is in no window.
  static std::optional<Window> join(const Communicator& intercomm, bool is_front, std::optional<int> front);

  Window(Window&& other) noexcept : handle_(std::exchange(other.handle_, MPI_WIN_NULL)), rank_(other.rank_) {}
  Window& operator=(Window&& other) noexcept {
    std::swap(handle_, other.handle_);
    rank_ = other.rank_;
    return *this;
  }
  ~Window() = default;

  [[nodiscard]] int rank() const { return rank_; }
  /// Frees the window. It is collective, and spins while it waits.
  void close();
  [[nodiscard]] bool is_closed() const { return handle_ == MPI_WIN_NULL; }

  /// Returns the address by which other ranks refer to this rank's memory.
  static std::int64_t address_of(const void* memory);
  void attach(std::span<std::byte> memory) const;
  void detach(std::span<std::byte> memory) const;
  /// Stores a word in this rank's memory. A rank that loads the new value also sees everything that was
  /// stored before it.
  void publish(std::int64_t address, std::int64_t word) const;

  [[nodiscard]] Request start_load(int rank, std::int64_t address, std::int64_t& word) const;
  [[nodiscard]] Request start_get(int rank, std::int64_t address, std::span<std::byte> buffer) const;

 private:
  Window(MPI_Win handle, int rank) : handle_(handle), rank_(rank) {}

  MPI_Win handle_;
  int rank_;
};

}  // namespace sluice::internal::mpi
