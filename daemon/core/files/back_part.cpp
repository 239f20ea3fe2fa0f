#include "daemon/core/files/back_part.hpp"

#include <utility>

namespace sluice::internal::daemon {

PartFiller::PartFiller(const Schema& header, std::optional<std::int32_t> member, CrewPosition crew_position,
                       const Filter& is_wanted)
    : member_(member.value_or(0)), crew_position_(crew_position), narrowed_{.options = header.options} {
  const std::string name = member ? members_of(header).at(*member) : "";
  for (std::int32_t position = 0; position < std::ssize(header.variables); ++position) {
    const Variable& variable = header.variables[position];
    const auto axis = member_axis_of(variable);
    const bool is_ours = axis ? member.has_value() : owner_of(variable) == name;
    if (!is_ours || (is_wanted && !is_wanted(position))) continue;
    Hyperslab within = Hyperslab::of(variable.record_shape());
    if (axis) {
      within.start[*axis] = member_;
      within.count[*axis] = 1;
    }
    (variable.has_records() ? recorded_ : fixed_).push_back(static_cast<std::int32_t>(parts_.size()));
    Attribute fill{std::string(fill_attribute), variable.type, variable.fill()};
    if (is_member_index(variable)) fill = Attribute::of_numbers(fill.name, Type::i32, std::vector{member_});
    narrowed_.variables.emplace_back(narrowed(variable, within)).attributes = {std::move(fill)};
    parts_.push_back({position, std::move(within)});
  }
}

std::int64_t PartFiller::fill(std::optional<std::int64_t> record, const Writer& write) const {
  const std::vector<std::int32_t>& variables = record ? recorded_ : fixed_;
  write_fill(narrowed_, variables, record.value_or(0), crew_position_, [&](std::span<const Write> batch) {
    std::vector<Write> in_file(batch.begin(), batch.end());
    for (Write& each : in_file) {
      const Part& part = parts_[each.variable];
      each.variable = part.position;
      each.within = &part.within;
    }
    write(in_file);
  });
  std::int64_t size_bytes = 0;
  for (const std::int32_t variable : variables)
    size_bytes += narrowed_.variables[variable].geometry().size_bytes();
  return size_bytes;
}

std::optional<std::int64_t> PartFiller::fill_next(MemberProgress& progress, std::int64_t records,
                                                  const Writer& write) const {
  if (std::exchange(progress.has_fixed, 1) == 0) return fill(std::nullopt, write);
  if (const std::int64_t record = std::exchange(progress.rewriting, -1); record >= 0 && record < records)
    return fill(record, write);
  if (progress.records >= records || recorded_.empty()) return std::nullopt;
  return fill(progress.records++, write);
}

}  // namespace sluice::internal::daemon
