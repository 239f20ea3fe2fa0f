#pragma once

#include "daemon/back/layouts/layout_tables.hpp"
#include "daemon/core/files/stripes.hpp"

namespace sluice::internal::daemon {

/// Assembles one back's stripe of one round from the clients' pieces, and writes it.
class Assembler {
 public:
  /// The references must outlive the assembler.
  Assembler(const LayoutTables& layout_tables, CrewPosition crew_position, const Round& round,
            const Schema& schema, std::int64_t round_bytes)
      : layout_tables_(layout_tables),
        crew_position_(crew_position),
        round_(round),
        schema_(schema),
        stripes_(round, schema, crew_position.crew_size, round_bytes) {}

  /// Writes the stripe in batches. `buffer` is scratch memory, which the back shares among its contexts.
  void write(const std::vector<Pieces>& fronts, Bytes& buffer, const Writer& writer,
             std::int64_t record) const;

 private:
  /// The piece that one client or one front holds of the range `covers`.
  struct Source {
    const CellMap* map = nullptr;
    Range covers;
    const std::byte* piece = nullptr;
  };

  /// Returns the sources of each slab of which this back has a part.
  [[nodiscard]] std::map<std::size_t, std::vector<Source>> sources_of(
      const std::vector<Pieces>& fronts) const;

  const LayoutTables& layout_tables_;
  CrewPosition crew_position_;
  const Round& round_;
  const Schema& schema_;
  Stripes stripes_;
};

}  // namespace sluice::internal::daemon
