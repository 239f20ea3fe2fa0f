#include "daemon/back/write/assembler.hpp"

#include <algorithm>

namespace sluice::internal::daemon {

std::map<std::size_t, std::vector<Assembler::Source>> Assembler::sources_of(
    const std::vector<Pieces>& fronts) const {
  std::map<std::size_t, std::vector<Source>> sources;
  std::vector<std::int64_t> merged_offsets(fronts.size());
  for (const auto& [slab, range] : stripes_.stripe(crew_position_.index)) {
    const Geometry& geometry = stripes_.geometry(slab);
    const LayoutTables::Tables& tables =
        layout_tables_.tables(schema_.variables[round_.slabs[slab].variable].layout);
    std::vector<Source>& found = sources[slab];
    for (std::size_t i = 0; i < fronts.size(); ++i) {
      if (const auto far = tables.fronts.find(fronts[i].front); far != tables.fronts.end()) {
        const std::int64_t size_bytes = far->second.piece(geometry, range).count * geometry.element_bytes;
        if (size_bytes > 0)
          found.push_back({&far->second, range, fronts[i].merged.data() + merged_offsets[i]});
        merged_offsets[i] += size_bytes;
      }
      for (const ClientPart& client : fronts[i].clients) {
        const CellMap& map = tables.clients.at(client.rank);
        const Range covers = round_.slabs[slab].range;
        const std::int64_t size_bytes = map.piece(geometry, covers).count * geometry.element_bytes;
        if (size_bytes > 0)
          found.push_back(
              {&map, covers, layout_tables_.piece(client.rank, {client.offsets[slab], size_bytes})});
      }
    }
  }
  return sources;
}

void Assembler::write(const std::vector<Pieces>& fronts, Bytes& buffer, const Writer& writer,
                      std::int64_t record) const {
  const auto sources = sources_of(fronts);
  const Hyperslab* within = round_.within ? &*round_.within : nullptr;
  for (std::int64_t index = 0; index < stripes_.batches(); ++index) {
    const auto parts = stripes_.batch(crew_position_.index, index);
    std::int64_t size_bytes = 0;
    for (const auto& [slab, range] : parts)
      size_bytes += round_up(range.count * stripes_.geometry(slab).element_bytes, 8);
    buffer.resize(std::max(std::ssize(buffer), size_bytes));
    std::byte* out = buffer.data();
    std::vector<Write> batch;
    for (const auto& [slab, range] : parts) {
      const Geometry& geometry = stripes_.geometry(slab);
      const std::int32_t position = round_.slabs[slab].variable;
      const std::vector<Source>& slab_sources = sources.at(slab);
      const Source* only = slab_sources.size() == 1 ? slab_sources.data() : nullptr;
      if (only != nullptr && only->map->held() == geometry.cells &&
          !only->map->is_listed(geometry, only->covers)) {
        // One source has all the cells in file order, so they are written from where they are, with no copy.
        batch.push_back({position, record, range,
                         only->piece + (range.first - only->covers.first) * geometry.element_bytes, within});
        continue;
      }
      const Variable& variable = schema_.variables[position];
      if (layout_tables_.tables(variable.layout).has_holes) repeat(variable.fill(), range.count, out);
      for (const Source& source : slab_sources)
        source.map->place(geometry, source.covers, source.piece, range, out);
      batch.push_back({position, record, range, out, within});
      out += round_up(range.count * geometry.element_bytes, 8);
    }
    writer(batch);
  }
}

}  // namespace sluice::internal::daemon
