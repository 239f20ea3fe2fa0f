#include "daemon/back/write/assembler.hpp"

#include <algorithm>

namespace sluice::internal::daemon {

std::map<std::size_t, std::vector<Source>> Assembler::sources_of(const std::vector<Pieces>& fronts) const {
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

void Assembler::write_assembled(const Location& location, const Writer& writer, std::int64_t record) const {
  for (std::int64_t index = 0; index < stripes_.batches(); ++index) {
    std::vector<Write> batch;
    for (const Stripes::Part& part : stripes_.batch(crew_position_.index, index)) {
      batch.push_back({round_.slabs[part.slab].variable, record, part.range,
                       layout_tables_.assembled(location, stripes_.extent_of(part)), within()});
    }
    writer(batch);
  }
}

void Assembler::write(const std::vector<Pieces>& fronts, Scratch& scratch, const Writer& writer,
                      std::int64_t record) const {
  if (fronts.size() == 1 && fronts[0].assembled) return write_assembled(*fronts[0].assembled, writer, record);
  const auto sources = sources_of(fronts);
  for (std::int64_t index = 0; index < stripes_.batches(); ++index) {
    const auto parts = stripes_.batch(crew_position_.index, index);
    std::int64_t size_bytes = 0;
    for (const auto& [slab, range] : parts)
      size_bytes += round_up(range.count * stripes_.geometry(slab).element_bytes, 8);
    scratch.batch.resize(std::max(std::ssize(scratch.batch), size_bytes));
    std::byte* out = scratch.batch.data();
    std::vector<Write> batch;
    for (const auto& [slab, range] : parts) {
      const Geometry& geometry = stripes_.geometry(slab);
      const std::int32_t position = round_.slabs[slab].variable;
      const std::vector<Source>& slab_sources = sources.at(slab);
      if (is_in_file_order(geometry, slab_sources)) {
        const auto& [map, covers, piece] = slab_sources.front();
        batch.push_back({position, record, range,
                         piece + (range.first - covers.first) * geometry.element_bytes, within()});
        continue;
      }
      assemble(schema_.variables[position], geometry, slab_sources, range, out, scratch.columns);
      batch.push_back({position, record, range, out, within()});
      out += round_up(range.count * geometry.element_bytes, 8);
    }
    writer(batch);
  }
}

}  // namespace sluice::internal::daemon
