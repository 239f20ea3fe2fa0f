#include "daemon/lead/budget.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "protocol/base/arena.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal::daemon {
namespace {

/// With this factor, an inbox holds a round even with the gaps of index lists and the padding of every piece.
constexpr std::int64_t rounds_in_inbox = 4;
/// An inbox takes at most the free memory divided by this, which leaves room for dozens of further contexts.
constexpr std::int64_t inbox_share = 6;
/// This much of the definitions counts as part of the program's own size, and not against server.memory.
constexpr std::int64_t spare_schema_bytes = 16 * mib;

/// Estimates the memory that all copies of a schema take on a rank with every role. The numbers are measured.
std::int64_t memory_of(const Schema& schema) {
  std::int64_t size_bytes = 8 * kib;
  const auto add = [&](const std::vector<Attribute>& attributes) {
    for (const Attribute& each : attributes)
      size_bytes += 512 + 6 * (std::ssize(each.name) + std::ssize(each.values));
  };
  add(schema.attributes);
  for (const Variable& variable : schema.variables) {
    size_bytes += kib + 192 * std::ssize(variable.dimensions) + 6 * std::ssize(variable.name);
    add(variable.attributes);
  }
  return size_bytes;
}

}  // namespace

void Budget::reserve(Participants participants, Id layout, std::int64_t size_bytes) {
  reserved_bytes_ += size_bytes - std::exchange(reservations_[{participants, layout}], size_bytes);
}

void Budget::refuse(std::string_view what, std::int64_t size_bytes) const {
  const std::int64_t needed_mib = round_up((reserved_bytes() + size_bytes) / 3 * 4 + 4, mib) / mib;
  throw Error(Code::limit, "server.memory is ", format_size(memory_bytes_), ", which is too small for ", what,
              "; it needs to be at least ", needed_mib, " MiB");
}

Budget::Grant Budget::admit(const AdmitRequest& request) {
  const std::int64_t busiest = *std::ranges::max_element(request.clients);
  const std::int64_t slab_padding_bytes = 2 * Arena::alignment * (request.needs_inbox() ? busiest : 1);
  const std::int64_t crews = std::ssize(service_.crews);
  const std::int64_t smallest_crew = std::ssize(service_.backs) / crews;
  std::int64_t round_bytes =
      std::min({request.buffer_bytes / 4, std::max(kib, memory_bytes_ / 4 / rounds_in_flight / crews),
                stripe_bytes * smallest_crew});
  Grant grant;
  if (request.needs_inbox()) {
    const std::int64_t least_bytes = rounds_in_inbox * std::max(kib, slab_padding_bytes);
    if (free_bytes() / inbox_share < least_bytes)
      refuse("another context that does not use transport shm", inbox_share * least_bytes);
    round_bytes = std::min(round_bytes, free_bytes() / inbox_share / rounds_in_inbox);
    grant.inbox_bytes = std::max(least_bytes, rounds_in_inbox * round_bytes);
    reserve({request.context}, no_layout, grant.inbox_bytes);
  }
  grant.flow_limits.round_bytes = round_down(round_bytes, Arena::alignment);
  grant.flow_limits.round_slabs =
      static_cast<std::int32_t>(std::clamp<std::int64_t>(round_bytes / slab_padding_bytes, 1, 1024));
  grant.flow_limits.window_bytes = std::clamp(memory_bytes_ / 16 / busiest, 16 * kib, 4 * mib);
  grant.flow_limits.most_spread =
      static_cast<std::int32_t>(std::min(stripe_bytes * smallest_crew / round_bytes, smallest_crew));
  return grant;
}

void Budget::add_layout(Participants participants, Id layout, std::int64_t table_bytes) {
  // A rank keeps the tables and an index into them, and a rank with both roles keeps a further copy. While
  // the tables are sent and checked there are more copies, of which the first 96 MiB count as the program's
  // own size.
  const std::int64_t kept_bytes = table_bytes * copies();
  const std::int64_t peak_bytes = std::max(kept_bytes, 8 * table_bytes - 96 * mib);
  if (peak_bytes > free_bytes()) refuse("this layout's tables", peak_bytes);
  reserve(participants, layout, kept_bytes);
}

void Budget::add_schema(Participants participants, Id collection, const Schema& schema) {
  std::int64_t& own_bytes = schemas_[{participants, collection}];
  const std::int64_t growth = memory_of(schema) - own_bytes;
  const std::int64_t needed_bytes = std::min(growth, schema_bytes_ + growth - spare_schema_bytes);
  if (needed_bytes > free_bytes())
    refuse(cat("the variables and attributes of collection ", quote(schema.name)), needed_bytes);
  own_bytes += growth;
  schema_bytes_ += growth;
}

std::int64_t Budget::reserved_bytes() const {
  return reserved_bytes_ + std::max<std::int64_t>(0, schema_bytes_ - spare_schema_bytes);
}

std::int64_t Budget::table_bytes(Participants participants, const Schema& schema) const {
  std::set<Id> layouts{no_layout};
  std::int64_t kept_bytes = 0;
  for (const Variable& variable : schema.variables) {
    const auto found = reservations_.find({participants, variable.layout});
    if (layouts.insert(variable.layout).second && found != reservations_.end()) kept_bytes += found->second;
  }
  return kept_bytes / copies();
}

void Budget::release(Participants participants, Id id) {
  if (id == no_layout) return;
  if (const auto entry = reservations_.extract({participants, id})) reserved_bytes_ -= entry.mapped();
  if (const auto entry = schemas_.extract({participants, id})) schema_bytes_ -= entry.mapped();
}

void Budget::release(ContextId context) {
  const auto remove_from = [&](auto& entries, std::int64_t& sum_bytes) {
    std::erase_if(entries, [&](const auto& entry) {
      const bool is_of_context = entry.first.first.context == context;
      if (is_of_context) sum_bytes -= entry.second;
      return is_of_context;
    });
  };
  remove_from(reservations_, reserved_bytes_);
  remove_from(schemas_, schema_bytes_);
}

}  // namespace sluice::internal::daemon
