#pragma once

#include "client/staging/layout.hpp"
#include "protocol/streams/stream_rule.hpp"

namespace sluice::internal::client {

/// Picks what a stream takes out of a field's array: the selected cells, without halos, block after block and
/// each in the file's order of dimensions. That is the order of an array on the stream's own layout.
class Sampler {
 public:
  /// Evenly spaced elements of the model's array. A negative offset stands for missing floats.
  struct Stretch {
    std::int64_t offset = 0;
    std::int64_t step = 1;
    std::int64_t count = 0;
  };

  /// `cuts` has an entry for each dimension of one record.
  Sampler(const Layout& layout, const Variable& variable, std::span<const Cut> cuts);
  /// For an array that has been sampled already.
  explicit Sampler(std::int64_t count) : count_(count), stretches_{{0, 1, count}} {}

  /// For an array whose elements are repeated, or taken in another order.
  explicit Sampler(std::vector<Stretch> stretches) : stretches_(std::move(stretches)) {
    for (const Stretch& each : stretches_) count_ += each.count;
  }

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] const std::vector<Stretch>& stretches() const { return stretches_; }
  /// The elements that `view` takes of those that this one takes.
  [[nodiscard]] Sampler narrowed_to(const Sampler& view) const;
  void copy(const std::byte* data, Type type, Bytes& out) const;

 private:
  /// One dimension of the samples: evenly spaced in memory, or else at `offsets`.
  struct Axis {
    std::int64_t count = 0;
    std::int64_t step = 0;
    std::optional<std::vector<std::int64_t>> offsets{};
  };

  void add(std::int64_t origin, std::span<const Axis> axes);

  std::int64_t count_ = 0;
  std::vector<Stretch> stretches_;
};

/// The cells that `cuts`, one for each of their dimensions, leave of `cells`, numbered anew.
Cells selected_cells(const Cells& cells, std::span<const Cut> cuts);
/// The cuts that leave all of these dimensions.
std::vector<Cut> whole_cuts(std::span<const Dimension> shape);
/// Whether they leave all.
bool selects_all(const Cells& cells, std::span<const Cut> cuts);

}  // namespace sluice::internal::client
