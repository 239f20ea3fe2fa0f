#include "client/streams/output/written_file.hpp"

#include <algorithm>
#include <ranges>

namespace sluice::internal::client {
namespace {

constexpr std::int64_t sampled_values = 4096;

/// A block of the record from the middle of its fastest dimensions, where a model is likeliest to have data.
std::vector<Selection> sample_of(const Variable& variable) {
  std::vector<Selection> selections;
  std::int64_t room = sampled_values;
  for (const auto& [name, length] : variable.dimensions | std::views::drop(1) | std::views::reverse) {
    const std::int64_t count = std::min(length, room);
    selections.push_back({name, selections.size() < 2 ? (length - count) / 2 : 0, count});
    room = std::max<std::int64_t>(1, room / std::max<std::int64_t>(1, count));
  }
  return selections;
}

}  // namespace

std::optional<WrittenFile> WrittenFile::open(Context& context, const std::string& path, Scope scope) {
  Header header;
  const auto failure = attempt([&] { header = context.inquire(path, {.refresh = true, .scope = scope}); });
  context.throw_if_failed();
  if (failure) return std::nullopt;
  return WrittenFile(context, path, scope, std::move(header));
}

std::int64_t WrittenFile::records() const {
  for (const auto& [name, length] : header_.dimensions) {
    if (header_.is_unlimited(name)) return length;
  }
  return 0;
}

const Variable* WrittenFile::find(const std::string& name) const { return header_.find(name); }

bool WrittenFile::has_records(const Variable& variable) const {
  return !variable.dimensions.empty() && header_.is_unlimited(variable.dimensions[0].name);
}

bool WrittenFile::counts_time_like(const TimeAxis& axis) const {
  const Variable* time = find(axis.name());
  return time != nullptr && has_records(*time) && text_of(time->attributes, "units") == axis.units() &&
         text_of(time->attributes, "calendar") == axis.calendar();
}

Bytes WrittenFile::read(const Variable& variable, std::int64_t record, std::vector<Selection> selections,
                        Type type) const {
  std::int64_t count = 1;
  for (const Selection& selection : selections) count *= selection.count;
  Bytes values(count * size_of(type));
  context_->wait(context_->prefetch({path_, variable.name, record, std::move(selections)},
                                    {.decoding = {type, false}, .refresh = true, .scope = scope_},
                                    {no_layout, values.data(), count}));
  return values;
}

double WrittenFile::end_of(std::int64_t record, const TimeAxis& axis) const {
  const Variable* bounds = find(axis.bounds_name());
  const Variable& variable = bounds != nullptr ? *bounds : *find(axis.name());
  const Bytes values = read(variable, record, sample_of(variable), Type::f64);
  return load<double>(&values[values.size() - sizeof(double)]);
}

WrittenFile::Fingerprint WrittenFile::fingerprint(std::int64_t record, std::int64_t most_variables) const {
  std::int64_t variables = 0;
  std::uint64_t hash = stable_hash("");
  for (const Variable& variable : header_.variables) {
    if (variables == most_variables) break;
    if (!has_records(variable) || variable.type == Type::text) continue;
    const Bytes values = read(variable, record, sample_of(variable), variable.type);
    hash = stable_hash({reinterpret_cast<const char*>(values.data()), values.size()}, hash);
    ++variables;
  }
  return {variables, static_cast<std::int64_t>(hash)};
}

}  // namespace sluice::internal::client
