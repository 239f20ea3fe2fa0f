#include "daemon/core/files/storage.hpp"

#include "daemon/core/files/stripes.hpp"

namespace sluice::internal::daemon {

void write_fill(const Schema& schema, const std::vector<std::int32_t>& variables, std::int64_t record,
                CrewPosition position, const Writer& write, const std::optional<Hyperslab>& within) {
  if (variables.empty()) return;
  Round round{.within = within};
  for (const std::int32_t variable : variables) {
    round.slabs.push_back({variable, {0, round.geometry_of(schema.variables[variable]).elements()}});
  }
  const Stripes stripes(round, schema, position.crew_size, 8 * mib * position.crew_size);
  for (std::int64_t index = 0; index < stripes.batches(); ++index) {
    std::vector<Bytes> buffers;
    std::vector<Write> batch;
    for (const auto& [slab, range] : stripes.batch(position.index, index)) {
      Bytes& buffer = buffers.emplace_back(range.count * stripes.geometry(slab).element_bytes);
      repeat(schema.variables[variables[slab]].fill(), range.count, buffer.data());
      batch.push_back({variables[slab], record, range, buffer.data(), within ? &*within : nullptr});
    }
    write(batch);
  }
}

}  // namespace sluice::internal::daemon
