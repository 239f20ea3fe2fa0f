#pragma once

#include "protocol/model/chunking.hpp"
#include "protocol/wire/messages.hpp"

namespace sluice::internal::daemon {
/// Divides a round among the backs of a crew. Each back gets one contiguous stripe, and writes it in batches
/// that fit in the processor's cache. Fronts and backs compute the same division.
///
/// NetCDF-4 takes only one variable in each collective call. So that all backs compress at the same time,
/// each of them then gets a stripe of whole chunks from every slab, and a batch is one chunk.
class Stripes {
 public:
  /// The part of one slab that is in a stripe or a batch.
  struct Part {
    std::size_t slab = 0;
    Range range;
  };

  /// `round` must outlive this object.
  Stripes(const Round& round, const Schema& schema, std::int64_t crew_size, std::int64_t round_bytes);

  [[nodiscard]] const Geometry& geometry(std::size_t slab) const { return geometries_[slab]; }
  /// Returns where a part lies if the round's slabs are laid end to end.
  [[nodiscard]] Extent extent_of(const Part& part) const {
    const std::int64_t size = geometries_[part.slab].element_bytes;
    return {offsets_bytes_[part.slab] + (part.range.first - round_.slabs[part.slab].range.first) * size,
            part.range.count * size};
  }
  [[nodiscard]] std::int64_t size_bytes() const { return offsets_bytes_.back(); }
  /// Returns the number of batches. It is the same for every back, since each batch is a collective call.
  [[nodiscard]] std::int64_t batches() const { return batches_; }
  [[nodiscard]] std::vector<Part> stripe(std::int64_t back) const { return parts(back, 0, batches_); }
  [[nodiscard]] std::vector<Part> batch(std::int64_t back, std::int64_t index) const {
    return parts(back, index, index + 1);
  }

 private:
  struct Chunks {
    Chunking chunking;
    std::int64_t first_batch = 0;
    std::int64_t batches = 0;
  };

  [[nodiscard]] std::vector<Part> parts(std::int64_t back, std::int64_t first_batch,
                                        std::int64_t end_batch) const;
  [[nodiscard]] std::vector<Part> between(std::int64_t first_batch, std::int64_t end_batch) const;
  [[nodiscard]] std::int64_t elements_before(std::size_t slab, std::int64_t offset_bytes) const;

  const Round& round_;
  std::vector<Geometry> geometries_;
  /// The offset of each slab within the round, followed by the round's size.
  std::vector<std::int64_t> offsets_bytes_{0};
  std::vector<Chunks> chunks_;  ///< There is one for each slab in NetCDF-4, and none in other formats.
  std::int64_t batches_ = 0;
  std::int64_t batch_bytes_ = 1;
};

}  // namespace sluice::internal::daemon
