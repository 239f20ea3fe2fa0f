#pragma once

#include "daemon/back/layouts/layout_tables.hpp"
#include "daemon/core/files/assembly.hpp"
#include "daemon/core/files/stripes.hpp"

namespace sluice::internal::daemon {

/// Assembles one back's stripe of one round from the clients' pieces, and writes it.
class Assembler {
 public:
  /// Memory that a back reuses for all its rounds.
  struct Scratch {
    Bytes batch;
    Bytes columns;
  };

  /// The references must outlive the assembler.
  Assembler(const LayoutTables& layout_tables, CrewPosition crew_position, const Round& round,
            const Schema& schema, std::int64_t round_bytes)
      : layout_tables_(layout_tables),
        crew_position_(crew_position),
        round_(round),
        schema_(schema),
        stripes_(round, schema, crew_position.crew_size, round_bytes) {}

  /// Writes the stripe in batches.
  void write(const std::vector<Pieces>& fronts, Scratch& scratch, const RoundTarget& target) const;

 private:
  /// Returns the sources of each slab of which this back has a part.
  [[nodiscard]] std::map<std::size_t, std::vector<Source>> sources_of(
      const std::vector<Pieces>& fronts) const;

  /// These return a part's values in the byte order `order`. They use `out` only if they must copy them.
  const std::byte* from_front(const Location& round, const Stripes::Part& part, ByteOrder order,
                              std::byte* out) const;
  const std::byte* from_pieces(std::span<const Source> sources, const Stripes::Part& part, ByteOrder order,
                               std::byte* out, Bytes& scratch) const;

  const LayoutTables& layout_tables_;
  CrewPosition crew_position_;
  const Round& round_;
  const Schema& schema_;
  Stripes stripes_;
};

}  // namespace sluice::internal::daemon
