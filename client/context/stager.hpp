#pragma once

#include <memory>

#include "client/context/pipeline.hpp"
#include "client/staging/packer.hpp"
#include "protocol/model/chunking.hpp"

namespace sluice::internal::client {

/// A variable as the stager needs it.
struct Target {
  Id collection = 0;
  std::int32_t variable = 0;  ///< Its position in the schema that the daemon has.
  Geometry geometry;
  std::shared_ptr<const Cells> cells;
  std::shared_ptr<const Packer> packer;
  std::optional<Hyperslab> within{};   ///< The geometry and the packer are then for this part alone.
  std::optional<Chunking> chunking{};  ///< In NetCDF-4.
  std::int64_t spread = 1;             ///< See FlowLimits.
};

/// Cuts puts into slabs, copies this rank's pieces into the staging buffer, and sends each round as it fills.
/// There is one for each scope. That of a rank alone sends every slab at once, so only one round is ever
/// open.
class Stager {
 public:
  Stager(Pipeline& pipeline, std::span<std::byte> buffer, const FlowLimits& flow_limits, Scope scope)
      : pipeline_(pipeline), buffer_(buffer), flow_limits_(flow_limits), scope_(scope) {}

  /// Any other call of this scope, behind the puts before it.
  void send(Call call);
  Ticket send_for_ticket(Call call);
  [[nodiscard]] Scope scope() const { return scope_; }

  void put(const Target& target, const std::byte* data, const Conversion& convert);

  /// Whether the model can fill the staging buffer directly, which needs its array in the staged order.
  [[nodiscard]] bool can_reserve(const Target& target) const;
  /// Room for the model's whole array, if there is any. It must be put before anything else is staged.
  std::optional<Extent> reserve(const Target& target);
  void put_reserved(const Target& target, Extent reserved);

  /// A round is for one collection, so turning to another sends it.
  void switch_to(Id collection);
  /// Forgets the round that has not been sent.
  void drop();
  /// Moves that round to the start of the buffer.
  void compact();

 private:
  template <class Stage>
  void cut(const Target& target, const Stage& stage);
  [[nodiscard]] bool keeps_planes(const Target& target) const;
  void switch_to(const Target& target);
  void flush();
  std::optional<Extent> allocate(std::int64_t size_bytes);

  Pipeline& pipeline_;
  std::span<std::byte> buffer_;
  FlowLimits flow_limits_;
  Scope scope_;

  Round round_;
  std::int64_t round_bytes_ = 0;  ///< As they count towards the terms.

  std::vector<Extent> held_;  ///< For each slab: the allocation around its piece.
};

}  // namespace sluice::internal::client
