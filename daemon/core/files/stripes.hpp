#pragma once

#include "protocol/model/chunking.hpp"
#include "protocol/wire/messages.hpp"

namespace sluice::internal::daemon {
/// How a crew shares a round: each back gets one contiguous stripe, and writes it in batches that stay in
/// cache. Fronts and backs work this out alike.
///
/// NetCDF-4 takes one variable in each collective call. So that the backs compress at once, each then gets a
/// stripe of whole chunks from every slab, and a batch is one chunk.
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
  std::vector<std::int64_t> offsets_bytes_{0};  ///< Of each slab within the round, and of its end.
  std::vector<Chunks> chunks_;                  ///< For each slab, in NetCDF-4.
  std::int64_t batches_ = 0;
  std::int64_t batch_bytes_ = 1;
};

}  // namespace sluice::internal::daemon
