#include "daemon/back/assembler.hpp"

#include <algorithm>

namespace sluice::daemon {
namespace {

std::string describe_cell(std::int64_t cell, std::span<const Dimension> dimensions) {
  std::vector<std::string> indices(dimensions.size());
  for (std::size_t d = dimensions.size(); d-- > 0; cell /= dimensions[d].length) {
    indices[d] = cat(printable(dimensions[d].name), '=', cell % dimensions[d].length);
  }
  return cat('(', join(indices, ", "), ')');
}

std::optional<Failure> find_overlap(std::span<const Dimension> dimensions,
                                    const std::vector<Pieces>& fronts) {
  struct Claim {
    Run run;
    std::int32_t rank;
  };
  std::vector<Claim> claims;
  for (const Pieces& front : fronts) {
    for (const ClientShare& share : front.shares) {
      for (const Run& run : share.holding.runs) claims.push_back({run, share.rank});
    }
  }
  std::ranges::sort(claims, {}, [](const Claim& claim) { return std::pair(claim.run.cell, claim.rank); });
  const auto first = std::ranges::adjacent_find(
      claims, [](const Claim& claim, const Claim& next) { return claim.run.end() > next.run.cell; });
  if (first == claims.end()) return std::nullopt;
  const auto [low, high] = std::minmax(first[0].rank, first[1].rank);
  const std::string cell = describe_cell(first[1].run.cell, dimensions);
  return Failure{Code::invalid,
                 cat("its layout cannot be written, because of an overlap: ",
                     low == high ? cat("rank ", low, " holds the cell ", cell, " twice")
                                 : cat("rank ", low, " and rank ", high, " both hold the cell ", cell))};
}

}  // namespace

void Assembler::greet(const std::vector<Pieces>& fronts) {
  for (const Pieces& front : fronts) {
    if (!roster_.share_memory(self_, front.front)) continue;
    for (const ClientShare& share : front.shares) {
      const auto [memory, offset] = share.location.value();
      mapped_[share.rank] = {memory, offset, mapper_.map(context_, memory) + offset};
    }
  }
}

std::optional<Failure> Assembler::define(Id layout, std::span<const Dimension> dimensions,
                                         std::vector<Pieces> fronts) {
  auto overlap = seat_.index == 0 ? find_overlap(dimensions, fronts) : std::nullopt;
  const std::int64_t cells = count_cells(dimensions);
  Tables& tables = layouts_[layout] = {};
  std::int64_t held = 0;
  for (Pieces& front : fronts) {
    std::map<int, CellMap> clients;
    std::vector<const CellMap*> maps;
    for (ClientShare& share : front.shares) {
      maps.push_back(&clients.try_emplace(share.rank, std::move(share.holding), cells).first->second);
      held += maps.back()->held();
    }
    if (roster_.share_memory(self_, front.front)) {
      tables.clients.merge(clients);
    } else {
      tables.fronts.emplace(front.front, CellMap::merged(maps, cells));
    }
  }
  tables.has_holes = held < cells;
  return overlap;
}

std::map<std::size_t, std::vector<Assembler::Source>> Assembler::sources_of(
    const Round& round, const Schema& schema, const Stripes& stripes, const std::vector<Pieces>& fronts) {
  std::map<std::size_t, std::vector<Source>> sources;
  std::vector<std::int64_t> merged_offsets(fronts.size());
  for (const auto& [slab, range] : stripes.stripe(seat_.index)) {
    const Geometry& geometry = stripes.geometry(slab);
    const Tables& tables = layouts_.at(schema.variables[round.slabs[slab].variable].layout);
    std::vector<Source>& found = sources[slab];
    for (std::size_t i = 0; i < fronts.size(); ++i) {
      if (const auto far = tables.fronts.find(fronts[i].front); far != tables.fronts.end()) {
        const std::int64_t size_bytes = far->second.piece(geometry, range).count * geometry.element_bytes;
        if (size_bytes > 0)
          found.push_back({&far->second, range, fronts[i].merged.data() + merged_offsets[i]});
        merged_offsets[i] += size_bytes;
      }
      for (const ClientShare& share : fronts[i].shares) {
        const CellMap& map = tables.clients.at(share.rank);
        const Mapped& mapped = mapped_.at(share.rank);
        const Range covers = round.slabs[slab].range;
        const std::int64_t size_bytes = map.piece(geometry, covers).count * geometry.element_bytes;
        if (size_bytes == 0) continue;
        mapper_.note_reading(context_, mapped.memory, {mapped.offset + share.offsets[slab], size_bytes});
        found.push_back({&map, covers, mapped.bytes + share.offsets[slab]});
      }
    }
  }
  return sources;
}

void Assembler::write(const Job& job, const Schema& schema, const std::vector<Pieces>& fronts, Bytes& buffer,
                      const std::function<void(std::span<Write>)>& write_batch) {
  const auto& round = std::get<Round>(job.call);
  const Stripes stripes(round, schema, seat_.crew_size, job.round_bytes);
  const auto sources = sources_of(round, schema, stripes, fronts);
  for (std::int64_t index = 0; index < stripes.batches(); ++index) {
    const auto parts = stripes.batch(seat_.index, index);
    std::int64_t size_bytes = 0;
    for (const auto& [slab, range] : parts)
      size_bytes += round_up(range.count * stripes.geometry(slab).element_bytes, 8);
    buffer.resize(std::max(std::ssize(buffer), size_bytes));
    std::byte* out = buffer.data();
    std::vector<Write> batch;
    for (const auto& [slab, range] : parts) {
      const Geometry& geometry = stripes.geometry(slab);
      const std::int32_t position = round.slabs[slab].variable;
      const std::vector<Source>& holders = sources.at(slab);
      const Source* only = holders.size() == 1 ? holders.data() : nullptr;
      if (only != nullptr && only->map->held() == geometry.cells &&
          !only->map->is_listed(geometry, only->covers)) {
        // One holder has it all, in file order: it is written from where it lies.
        batch.push_back(
            {position, 0, range, only->piece + (range.first - only->covers.first) * geometry.element_bytes});
        continue;
      }
      const Variable& variable = schema.variables[position];
      if (layouts_.at(variable.layout).has_holes) repeat(variable.fill(), range.count, out);
      for (const Source& source : holders)
        source.map->place(geometry, source.covers, source.piece, range, out);
      batch.push_back({position, 0, range, out});
      out += round_up(range.count * geometry.element_bytes, 8);
    }
    write_batch(batch);
  }
}

}  // namespace sluice::daemon
