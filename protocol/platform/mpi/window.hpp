#pragma once

#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::mpi {

/// A dynamic one-sided window between a front, which is its rank 0, and those of its clients that pull. All
/// hold a shared passive-target lock on all for its whole life, since taking or releasing one waits for the
/// target. One that is dropped without `close` is abandoned, because closing needs every rank.
class Window {
 public:
  /// Collective over both sides of `comm_setup`. `front` is the caller's own place among the fronts, or that
  /// of a pulling client's front. Gives nothing to those who have no part in a window.
  static std::optional<Window> join(const Communicator& intercomm, bool is_front, std::optional<int> front);

  Window(Window&& other) noexcept : handle_(std::exchange(other.handle_, MPI_WIN_NULL)), rank_(other.rank_) {}
  Window& operator=(Window&& other) noexcept {
    std::swap(handle_, other.handle_);
    rank_ = other.rank_;
    return *this;
  }
  ~Window() = default;

  [[nodiscard]] int rank() const { return rank_; }
  /// Collective, and it spins.
  void close();
  [[nodiscard]] bool is_closed() const { return handle_ == MPI_WIN_NULL; }

  /// How other ranks name this rank's memory.
  static std::int64_t address_of(const void* memory);
  void attach(std::span<std::byte> memory) const;
  void detach(std::span<std::byte> memory) const;
  /// Sets a word of this rank's. Whoever loads the new value also gets all that was stored before it.
  void publish(std::int64_t address, std::int64_t word) const;

  [[nodiscard]] Request start_load(int rank, std::int64_t address, std::int64_t& word) const;
  [[nodiscard]] Request start_get(int rank, std::int64_t address, std::span<std::byte> buffer) const;

 private:
  Window(MPI_Win handle, int rank) : handle_(handle), rank_(rank) {}

  MPI_Win handle_;
  int rank_;
};

}  // namespace sluice::internal::mpi
