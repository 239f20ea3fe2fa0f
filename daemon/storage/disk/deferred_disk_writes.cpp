#include "daemon/storage/disk/deferred_disk_writes.hpp"

#include <algorithm>

#include "protocol/wire/codec.hpp"

namespace sluice::internal::daemon {
namespace {

constexpr std::int64_t most_memory_bytes = 64 * kib;

}  // namespace

void DeferredDiskWrites::add(std::span<const Write> batch) {
  for (const Write& write : batch) {
    const std::int64_t size_bytes =
        write.range.count * size_of(file_.header().variables[write.variable].type);
    const std::string_view bytes(reinterpret_cast<const char*>(write.data), size_bytes);
    Entry& entry = entries_[write.variable].emplace_back(
        Entry{batches_, write, write.within != nullptr ? std::optional(*write.within) : std::nullopt});
    if (memory_bytes_ + size_bytes <= most_memory_bytes) {
      memory_bytes_ += size_bytes;
      entry.bytes = bytes;
      continue;
    }
    entry.extent = {overflow_bytes_, size_bytes};
    overflow_bytes_ += size_bytes;
    keep_first(failure_, attempt([&] {
                 if (!overflow_) overflow_ = os::Descriptor::temporary(file_.partial_path());
                 overflow_.write_at(entry.extent.offset, bytes);
               }));
  }
  ++batches_;
}

void DeferredDiskWrites::for_each_write(std::int32_t variable, const Visitor& visit) {
  raise_if(crew_.first_failure(failure_));
  const std::vector<Entry>& own = entries_[variable];
  std::vector<std::int64_t> negated_counts(batches_);
  for (const Entry& entry : own) --negated_counts[entry.batch];
  negated_counts = crew_.minimum(std::move(negated_counts));
  auto next = own.begin();
  for (std::int64_t batch = 0; batch < batches_; ++batch) {
    for (std::int64_t i = 0; i < -negated_counts[batch]; ++i) {
      Write write{.variable = variable};
      std::string bytes;
      crew_.together([&] {
        if (next == own.end() || next->batch != batch) return;
        const Entry& entry = *next++;
        bytes =
            entry.extent.size > 0 ? overflow_.read_at(entry.extent.offset, entry.extent.size) : entry.bytes;
        if (std::ssize(bytes) < entry.extent.size)
          throw Error(Code::io, "its temporary file has been cut short");
        write = entry.write;
        write.data = reinterpret_cast<const std::byte*>(bytes.data());
        write.within = entry.within ? &*entry.within : nullptr;
      });
      visit(write, std::as_bytes(std::span(bytes)));
    }
  }
}

Bytes DeferredDiskWrites::read_file(const Write& where) {
  Bytes values(where.range.count * size_of(file_.header().variables[where.variable].type));
  file_.read(where, values.data());
  return values;
}

void DeferredDiskWrites::replay(std::int32_t variable) {
  for_each_write(variable, [&](const Write& write, std::span<const std::byte> ours) {
    file_.write({&write, ours.empty() ? 0U : 1U});
  });
}

Comparison DeferredDiskWrites::compare(std::int32_t variable, Tolerance tolerance) {
  const auto add_to = [](Comparison& all, const Comparison& part) {
    all.finds_values = all.finds_values || part.finds_values;
    all.adds_values = all.adds_values || part.adds_values;
    if (!all.conflict) all.conflict = part.conflict;
  };
  Comparison own;
  for_each_write(variable, [&](const Write& write, std::span<const std::byte> ours) {
    const Bytes theirs = read_file(write);
    add_to(own, compare_values(file_.header().variables[variable], file_.rounding_of(variable), ours, theirs,
                               tolerance));
  });
  Comparison all;
  for (const Bytes& bytes : crew_.gather_all(encode(own))) add_to(all, decode<Comparison>(bytes));
  return all;
}

void DeferredDiskWrites::merge(std::int32_t variable) {
  for_each_write(variable, [&](Write write, std::span<const std::byte> ours) {
    Bytes merged = read_file(write);
    merge_values(file_.header().variables[variable], ours, merged);
    write.data = merged.data();
    file_.write({&write, ours.empty() ? 0U : 1U});
  });
}

Bytes DeferredDiskWrites::values(std::int32_t variable) {
  const Variable& definition = file_.header().variables[variable];
  const Geometry geometry = definition.geometry();
  Bytes own(geometry.size_bytes());
  repeat(definition.fill(), geometry.elements(), own.data());
  Bytes all = own;
  for_each_write(variable, [&](const Write& write, std::span<const std::byte> ours) {
    if (ours.empty()) return;
    const std::int64_t first =
        write.within != nullptr && !write.within->start.empty() ? write.within->start.back() : 0;
    std::ranges::copy(ours, &own[(first + write.range.first) * geometry.element_bytes]);
  });
  for (const Bytes& each : crew_.gather_all(own)) merge_values(definition, each, all);
  return all;
}

}  // namespace sluice::internal::daemon
