#pragma once

#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "client/context/link.hpp"
#include "protocol/model/cell_map.hpp"

namespace sluice::internal::client {

/// The ranks of a context, for the steps that need other ranks' cells. Every call that communicates is
/// collective. By default there is one rank.
class Peers {
 public:
  /// Does what `Link::exchange` does.
  using Transport = std::function<void(RankMessages&)>;

  Peers() = default;
  Peers(int rank, int size, Transport transport)
      : rank_(rank), size_(size), transport_(std::move(transport)) {}

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// This rank's share of `count` things that are divided evenly.
  [[nodiscard]] Range share(std::int64_t count) const;
  /// The rank whose share has this index.
  [[nodiscard]] int owner(std::int64_t index, std::int64_t count) const;

  /// Sends one part to each rank, and gives what each has sent.
  [[nodiscard]] std::vector<Bytes> exchange(std::vector<Bytes> parts) const;
  /// The same for plain values.
  template <class T>
  [[nodiscard]] std::vector<std::vector<T>> exchange(std::vector<std::vector<T>> parts) const {
    std::vector<Bytes> bytes(size_);
    for (int other = 0; other < size_; ++other) {
      if (other == rank_) continue;
      const std::vector<T> values = std::move(parts[other]);
      bytes[other].assign(std::as_bytes(std::span(values)).begin(), std::as_bytes(std::span(values)).end());
    }
    bytes = exchange(std::move(bytes));
    for (int other = 0; other < size_; ++other) {
      if (bytes[other].empty()) continue;
      const Bytes received = std::move(bytes[other]);
      parts[other].resize(received.size() / sizeof(T));
      std::memcpy(static_cast<void*>(parts[other].data()), received.data(), received.size());
    }
    return parts;
  }

  /// Gives every rank's number.
  [[nodiscard]] std::vector<std::int64_t> gather_all(std::int64_t own) const;
  /// Gives all ranks' values, one rank after another.
  [[nodiscard]] std::vector<double> concatenate(const std::vector<double>& own) const;
  [[nodiscard]] bool any(bool own) const;
  [[nodiscard]] bool all(bool own) const { return !any(!own); }
  /// Gives every rank the bytes that `root` has.
  [[nodiscard]] Bytes broadcast(const Bytes& own, int root) const;
  /// Gives every rank the failure that `root` has.
  [[nodiscard]] Failure failure_of(int root, const std::optional<Failure>& own) const;
  /// Runs `action`, which must not communicate. If it throws on any rank, this throws the same on all.
  void together(const std::function<void()>& action) const;

 private:
  int rank_ = 0;
  int size_ = 1;
  Transport transport_;
};

}  // namespace sluice::internal::client
