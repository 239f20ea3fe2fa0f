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
  void write(const std::vector<Pieces>& fronts, Scratch& scratch, const Writer& writer,
             std::int64_t record) const;

 private:
  /// Returns the sources of each slab of which this back has a part.
  [[nodiscard]] std::map<std::size_t, std::vector<Source>> sources_of(
      const std::vector<Pieces>& fronts) const;

  void write_assembled(const Location& location, const Writer& writer, std::int64_t record) const;
  [[nodiscard]] const Hyperslab* within() const { return round_.within ? &*round_.within : nullptr; }

  const LayoutTables& layout_tables_;
  CrewPosition crew_position_;
  const Round& round_;
  const Schema& schema_;
  Stripes stripes_;
};

}  // namespace sluice::internal::daemon
