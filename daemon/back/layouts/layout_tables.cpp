#include "daemon/back/layouts/layout_tables.hpp"

#include <algorithm>

#include "protocol/text/notation.hpp"

namespace sluice::internal::daemon {
namespace {

std::string describe_cell(std::int64_t cell, std::span<const Dimension> dimensions) {
  std::vector<std::string> indices(dimensions.size());
  for (std::size_t d = dimensions.size(); d-- > 0; cell /= dimensions[d].length) {
    indices[d] = cat(printable(dimensions[d].name), '=', index_text(cell % dimensions[d].length));
  }
  return dimension_list(indices);
}

}  // namespace

std::optional<Failure> find_overlap(std::span<const Dimension> dimensions,
                                    const std::vector<Pieces>& fronts) {
  struct Held {
    Run run;
    std::int32_t rank;
  };
  std::vector<Held> all;
  for (const Pieces& front : fronts) {
    for (const ClientPart& client : front.clients) {
      for (const Run& run : client.held_cells.runs) all.push_back({run, client.rank});
    }
  }
  std::ranges::sort(all, {}, [](const Held& held) { return std::pair(held.run.cell, held.rank); });
  const auto first = std::ranges::adjacent_find(
      all, [](const Held& held, const Held& next) { return held.run.end() > next.run.cell; });
  if (first == all.end()) return std::nullopt;
  const auto [low, high] = std::minmax(first[0].rank, first[1].rank);
  const std::string cell = describe_cell(first[1].run.cell, dimensions);
  return Failure{Code::invalid,
                 cat("its layout cannot be written, because of an overlap: ",
                     low == high ? cat("rank ", low, " holds the cell ", cell, " twice")
                                 : cat("rank ", low, " and rank ", high, " both hold the cell ", cell))};
}

void LayoutTables::open_context(const std::vector<Pieces>& fronts) {
  for (const Pieces& front : fronts) {
    if (!topology_.share_memory(self_, front.front)) continue;
    // A failure to map it in the middle of a round would put this back out of step with its crew.
    if (front.assembly_buffer) mapper_.map(context_, front.assembly_buffer->memory);
    for (const ClientPart& client : front.clients) {
      mapper_.map(context_, client.location.value().memory);
      locations_[client.rank] = client.location.value();
    }
  }
}

void LayoutTables::define(Id layout, std::int64_t cells, std::vector<Pieces> fronts) {
  Tables& tables = layouts_[layout] = {};
  for (Pieces& front : fronts) {
    std::map<int, CellMap> clients;
    std::vector<const CellMap*> maps;
    for (ClientPart& client : front.clients) {
      maps.push_back(&clients.try_emplace(client.rank, std::move(client.held_cells), cells).first->second);
    }
    if (topology_.share_memory(self_, front.front)) {
      tables.clients.merge(clients);
    } else {
      tables.fronts.emplace(front.front, CellMap::merged(maps, cells));
    }
  }
}

std::byte* LayoutTables::use(const Location& location, Extent extent, bool is_writing) const {
  extent.offset += location.offset;
  std::byte* const start = mapper_.map(context_, location.memory);
  mapper_.note_use(context_, location.memory, extent, is_writing);
  return start + extent.offset;
}

std::byte* LayoutTables::piece(int rank, Extent extent, bool is_writing) const {
  const auto found = locations_.find(rank);
  if (found == locations_.end()) throw Error(Code::connect, "a back cannot reach the memory of rank ", rank);
  return use(found->second, extent, is_writing);
}

}  // namespace sluice::internal::daemon
