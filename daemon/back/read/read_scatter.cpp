#include "daemon/back/read/read_scatter.hpp"

#include <algorithm>

#include "daemon/back/read/value_decoder.hpp"

namespace sluice::internal::daemon {

ReadScatter::ReadScatter(const Topology& topology, const LayoutTables& layout_tables, const Job& job,
                         const std::vector<Pieces>& fronts)
    : layout_tables_(layout_tables),
      read_slab_(std::get<ReadSlab>(job.task)),
      reads_by_node_(topology.crews[read_slab_.crew].reads_by_node),
      tables_(layout_tables.tables(read_slab_.read.layout)),
      fronts_(fronts),
      geometry_(read_slab_.read_region.geometry(read_slab_.read.decoding.type)) {
  for (const Pieces& front : fronts) {
    if (!reads_by_node_ && tables_.fronts.contains(front.front))
      far_[front.front] = {job.participants.context, job.number};
  }
}

/// Whether any rank that this back reads for needs the part. Ranks outside this job count too, so that a
/// fault in the file reaches all of them.
bool ReadScatter::is_needed(Range part) const {
  const auto holds = [&](const auto& entry) { return entry.second.piece(geometry_, part).count > 0; };
  return std::ranges::any_of(tables_.clients, holds) ||
         (!reads_by_node_ && std::ranges::any_of(tables_.fronts, holds));
}

void ReadScatter::scatter(Range part, const std::byte* values) {
  for (const Pieces& front : fronts_) {
    for (const ClientPart& client : front.clients) {
      const CellMap& map = tables_.clients.at(client.rank);
      const std::int64_t size_bytes = map.piece(geometry_, read_slab_.slab).count * geometry_.element_bytes;
      map.extract(geometry_, read_slab_.slab, values, part,
                  layout_tables_.piece(client.rank, {client.offsets[0], size_bytes}, true));
    }
  }
  for (auto& [front, pieces] : far_) {
    const CellMap& map = tables_.fronts.at(front);
    const std::size_t before = pieces.merged.size();
    pieces.merged.resize(before + map.piece(geometry_, part).count * geometry_.element_bytes);
    if (pieces.merged.size() == before) continue;
    map.extract(geometry_, part, values, part, &pieces.merged[before]);
    pieces.parts.push_back(part);
  }
}

void ReadScatter::read(InputFile& file, Cache& cache, ReaderPosition reader) {
  const auto& [read, file_version, read_region, crew, slab] = read_slab_;
  const Variable& variable = file.header().variables.at(read_region.variable);
  const std::int64_t stored_bytes = size_of(variable.type);
  const std::int64_t block_elements = cache.block_bytes() / stored_bytes;
  const std::int64_t first_block = slab.first / block_elements;
  const std::int64_t blocks = divide_up(slab.end(), block_elements) - first_block;
  // The first reader depends on the variable. Otherwise all small variables, which have one block each, would
  // go to the first back.
  const auto [index, readers] = reader.crew_position;
  std::int64_t block =
      first_block + (index + readers - (first_block + read_region.variable) % readers) % readers;

  ValueDecoder decoder(variable, read.decoding);
  std::optional<Failure> failure;
  for (std::int64_t calls = divide_up(blocks, reader.fewest_readers); calls > 0; --calls, block += readers) {
    const std::int64_t start = block * block_elements;
    const std::int64_t first = std::max(start, slab.first);
    const Range part{first, std::min(start + block_elements, slab.end()) - first};
    const bool is_wanted = part.count > 0 && is_needed(part);
    const Cache::Key key{file_version, read_region.variable, read_region.hyperslab, block};
    const std::byte* stored = is_wanted ? cache.find(key) : nullptr;
    if (is_wanted && stored == nullptr) {
      const Range whole{start, std::min(block_elements, geometry_.elements() - start)};
      stored = cache.add(key, whole.count * stored_bytes,
                         [&](std::byte* out) { file.read(key.variable, key.within, whole, out); });
      read_bytes_ += whole.count * stored_bytes;
    } else {
      file.read(key.variable, key.within, {}, nullptr);
    }
    if (is_wanted && !failure)
      failure = attempt(
          [&] { scatter(part, decoder.decode(stored + (first - start) * stored_bytes, part.count)); });
  }
  raise_if(failure);
}

void ReadScatter::send(Actions& actions) {
  for (auto& [front, pieces] : far_) actions.emplace_back(Send{front, ToFront{std::move(pieces)}});
}

}  // namespace sluice::internal::daemon
