#pragma once

#include "protocol/messages.hpp"

namespace sluice::daemon {
using namespace protocol;

/// How a crew shares a round: each back gets one contiguous stripe, and writes it in batches that stay in
/// cache. Fronts and backs work this out alike.
class Stripes {
 public:
  /// What a stripe or a batch has of one slab.
  struct Part {
    std::size_t slab = 0;
    Range range;
  };

  /// `round` outlives the stripes.
  Stripes(const Round& round, const Schema& schema, std::int64_t crew_size, std::int64_t round_bytes);

  [[nodiscard]] const Geometry& geometry(std::size_t slab) const { return geometries_[slab]; }
  /// The same for every back, since each batch is a collective call.
  [[nodiscard]] std::int64_t batches() const { return batches_; }
  [[nodiscard]] std::vector<Part> stripe(std::int64_t back) const {
    return between(back * batches_, (back + 1) * batches_);
  }
  [[nodiscard]] std::vector<Part> batch(std::int64_t back, std::int64_t index) const {
    return between(back * batches_ + index, back * batches_ + index + 1);
  }

 private:
  [[nodiscard]] std::vector<Part> between(std::int64_t first_batch, std::int64_t end_batch) const;
  [[nodiscard]] std::int64_t elements_before(std::size_t slab, std::int64_t offset_bytes) const;

  const Round& round_;
  std::vector<Geometry> geometries_;
  std::vector<std::int64_t> offsets_bytes_{0};  ///< Of each slab within the round, and of its end.
  std::int64_t batches_ = 1;
  std::int64_t batch_bytes_ = 1;
};

}  // namespace sluice::daemon
