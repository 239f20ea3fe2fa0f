#pragma once

#include <memory>

#include "client/context/pipeline.hpp"
#include "client/staging/packer.hpp"
#include "protocol/model/chunking.hpp"

namespace sluice::internal::client {

/// What the stager needs to know about a variable.
struct Target {
  Id collection = 0;
  std::int32_t variable = 0;  ///< Its position in the schema that the daemon has.
  Geometry geometry;
  std::shared_ptr<const Cells> cells;
  std::shared_ptr<const Packer> packer;
  std::optional<Hyperslab> within{};   ///< If it is set, the geometry and the packer describe only this part.
  std::optional<Chunking> chunking{};  ///< It is set for NetCDF-4 files.
  std::int64_t spread = 1;             ///< See FlowLimits.
};

/// Divides puts into slabs, copies this rank's pieces into the staging buffer, and sends each round when it
/// is full. There is one stager for each scope. The stager of a rank alone sends every slab at once, so at
/// most one round is open at a time.
class Stager {
 public:
  Stager(Pipeline& pipeline, std::span<std::byte> buffer, const FlowLimits& flow_limits, Scope scope)
      : pipeline_(pipeline), buffer_(buffer), flow_limits_(flow_limits), scope_(scope) {}

  /// These two send the open round, and then another call of this scope.
  void send(Call call);
  Ticket send_for_ticket(Call call);
  [[nodiscard]] Scope scope() const { return scope_; }

  void put(const Target& target, const std::byte* data, const Conversion& convert);

  /// Whether the model can fill the staging buffer directly, which needs its array in the staged order.
  [[nodiscard]] bool can_reserve(const Target& target) const;
  /// Allocates staging space for the model's whole array, if possible. The array must be put with
  /// `put_reserved` before anything else is staged.
  std::optional<Extent> reserve(const Target& target);
  void put_reserved(const Target& target, Extent reserved);

  /// Selects the collection of the next puts. A round is for one collection, so this sends an open round of
  /// another.
  void switch_to(Id collection);
  /// Discards the open round.
  void drop();
  /// Moves the open round to the start of the staging buffer.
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
  std::int64_t round_bytes_ = 0;  ///< The open round's size, as it counts towards the flow limits.

  std::vector<Extent> held_;  ///< For each slab, the allocation that contains its piece.
};

}  // namespace sluice::internal::client
