#include "daemon/back/write/assembler.hpp"

#include <algorithm>

#include "protocol/base/simd.hpp"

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

const std::byte* Assembler::from_front(const Location& round, const Stripes::Part& part, ByteOrder order,
                                       std::byte* out) const {
  const std::byte* const values = layout_tables_.use(round, stripes_.extent_of(part), false);
  if (order == assembled_order(schema_)) return values;
  simd::copy_swapped(out, values, part.range.count, stripes_.geometry(part.slab).element_bytes);
  return out;
}

const std::byte* Assembler::from_pieces(std::span<const Source> sources, const Stripes::Part& part,
                                        ByteOrder order, std::byte* out, Bytes& scratch) const {
  const Geometry& geometry = stripes_.geometry(part.slab);
  if (order == ByteOrder::host && is_in_file_order(geometry, sources))
    return sources[0].piece + (part.range.first - sources[0].covers.first) * geometry.element_bytes;
  assemble(schema_.variables[round_.slabs[part.slab].variable], geometry, sources, part.range, out, order,
           scratch);
  return out;
}

void Assembler::write(const std::vector<Pieces>& fronts, Scratch& scratch, const RoundTarget& target) const {
  const std::optional<Location> assembled = fronts.size() == 1 ? fronts[0].assembled_round : std::nullopt;
  std::map<std::size_t, std::vector<Source>> sources;
  if (!assembled) sources = sources_of(fronts);
  for (std::int64_t index = 0; index < stripes_.batches(); ++index) {
    const auto parts = stripes_.batch(crew_position_.index, index);
    std::int64_t size_bytes = 0;
    for (const Stripes::Part& part : parts) size_bytes += stripes_.extent_of(part).size;
    scratch.batch.resize(std::max(std::ssize(scratch.batch), size_bytes));
    // The parts follow each other without gaps, or PnetCDF would copy them to join them.
    std::byte* out = scratch.batch.data();
    std::vector<Write> batch;
    for (const Stripes::Part& part : parts) {
      const std::byte* const values =
          assembled ? from_front(*assembled, part, target.order, out)
                    : from_pieces(sources.at(part.slab), part, target.order, out, scratch.columns);
      batch.push_back({round_.slabs[part.slab].variable, target.record, part.range, values,
                       round_.within ? &*round_.within : nullptr, target.order});
      out += stripes_.extent_of(part).size;
    }
    target.write(batch);
  }
}

}  // namespace sluice::internal::daemon
