#pragma once

#include <mpi.h>

#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "protocol/base/error.hpp"
#include "protocol/platform/mpi/request.hpp"

namespace sluice::internal::mpi {

/// Every tag that Sluice uses.
enum class Tag : std::uint8_t {
  question,
  answer,
  intercomm,
  client_message,
  reply,
  payload,
  opening,
  receipt,
  peer,
  subset
};

/// Owns a communicator, whose errors are returned rather than fatal. `duplicate` and the collectives that
/// exchange values sleep while they wait, and throw after `time_limit`.
class Communicator {
 public:
  Communicator() = default;
  explicit Communicator(MPI_Comm handle, Duration time_limit);
  Communicator(Communicator&& other) noexcept;
  Communicator& operator=(Communicator&& other) noexcept;
  ~Communicator();

  /// `who` names the other ranks, for the message if they do not make this call in time.
  static Communicator duplicate(MPI_Comm original, Duration time_limit, std::string_view who);
  [[nodiscard]] Communicator split(int colour) const;
  [[nodiscard]] Communicator split_by_node() const;
  /// Only the given ranks call it.
  [[nodiscard]] Communicator subset(const std::vector<int>& ranks) const;
  /// Merges both sides of an intercommunicator. The side that passes `comes_last` gets the higher ranks.
  [[nodiscard]] Communicator merge(bool comes_last) const;

  [[nodiscard]] MPI_Comm handle() const { return handle_; }
  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  void set_time_limit(Duration time_limit) { time_limit_ = time_limit; }
  /// Lets a send give up on a rank that has died. Use it only in a process that calls MPI from a single
  /// thread.
  void set_liveness_check(std::function<bool(int)> is_alive) { is_alive_ = std::move(is_alive); }

  [[nodiscard]] Request start_barrier() const;
  [[nodiscard]] std::vector<std::int64_t> minimum(std::vector<std::int64_t> values) const;
  [[nodiscard]] std::vector<std::int64_t> sum(std::vector<std::int64_t> values) const;
  [[nodiscard]] Bytes broadcast(Bytes bytes, int root) const;
  [[nodiscard]] std::vector<Bytes> gather_all(const Bytes& own) const;
  /// These two call `idle` while they wait, and have no time limit of their own. The first sends an equal
  /// share of `values` to each rank. The second sends one part to each rank, and receives parts of the given
  /// sizes.
  [[nodiscard]] std::vector<std::int64_t> all_to_all(const std::vector<std::int64_t>& values,
                                                     const std::function<void()>& idle) const;
  [[nodiscard]] std::vector<Bytes> exchange(std::vector<Bytes> parts, const std::vector<std::int64_t>& sizes,
                                            const std::function<void()>& idle) const;
  /// Returns, on every rank, the failure of the lowest rank that has one.
  [[nodiscard]] std::optional<Failure> first_failure(const std::optional<Failure>& own) const;

  /// Runs `action` on every rank. If it fails on any, it fails on all, with the same Error.
  template <class Action>
  void together(const Action& action) const {
    raise_if(first_failure(attempt(action)));
  }

  [[nodiscard]] Request start_send(std::span<const std::byte> bytes, int rank, Tag tag) const;
  [[nodiscard]] Request start_receive(std::span<std::byte> bytes, int rank, Tag tag) const;

  /// Ends the connection between two launches. No message may be pending.
  void disconnect(bool is_within_launch);
  /// Gives up the handle without freeing it. Use it when a caller takes the handle over, or when a dead
  /// peer's messages may still arrive. Those would be delivered to whichever communicator reused the handle.
  MPI_Comm release() { return std::exchange(handle_, MPI_COMM_NULL); }

 private:
  [[nodiscard]] std::vector<std::int64_t> reduce(std::vector<std::int64_t> values, MPI_Op operation) const;
  void finish(Request& request) const;

  MPI_Comm handle_ = MPI_COMM_NULL;
  Duration time_limit_{};
  std::function<bool(int)> is_alive_;
};

}  // namespace sluice::internal::mpi
