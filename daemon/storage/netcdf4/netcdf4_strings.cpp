#include "daemon/storage/netcdf4/netcdf4_strings.hpp"

#include <netcdf.h>

#include <algorithm>
#include <array>

#include "protocol/model/string_variables.hpp"

namespace sluice::internal::daemon::netcdf4 {
namespace {

/// Returns the ranges that the characters of `box` take among all the variable's characters.
std::vector<Range> runs_of(const Hyperslab& box, const Variable& variable) {
  std::vector<Range> runs;
  for (const Range row : box.rows(variable.dimensions)) {
    if (runs.empty() || runs.back().end() != row.first) runs.push_back({row.first, 0});
    runs.back().count += row.count;
  }
  return runs;
}

std::int64_t records_in(const netcdf::StoredVariable& stored) {
  std::array<int, NC_MAX_VAR_DIMS> dimensions{};
  std::size_t length = 0;
  netcdf::check(nc_inq_vardimid(stored.group, stored.id, dimensions.data()), "reading strings");
  netcdf::check(nc_inq_dimlen(stored.group, dimensions[0], &length), "reading strings");
  return static_cast<std::int64_t>(length);
}

/// The last dimension of `box` counts characters, and `box` must hold whole strings.
void put_strings(const netcdf::StoredVariable& stored, const Hyperslab& box, const Bytes& bytes) {
  const std::string_view characters(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const auto length = static_cast<std::size_t>(box.count.back());
  std::vector<std::string> strings;
  for (std::size_t at = 0; at < characters.size(); at += length)
    strings.emplace_back(unpadded(characters.substr(at, length)));
  std::vector<const char*> pointers;
  for (const std::string& each : strings) pointers.push_back(each.c_str());
  const std::vector<std::size_t> start(box.start.begin(), box.start.end());
  const std::vector<std::size_t> count(box.count.begin(), box.count.end());
  netcdf::check(nc_put_vara_string(stored.group, stored.id, start.data(), count.data(), pointers.data()),
                "writing strings");
}

}  // namespace

void PendingStrings::add(const std::filesystem::path& path, std::int32_t position, const Variable& variable,
                         const Hyperslab& box, const std::byte* characters) {
  for (const Range run : runs_of(box, variable)) {
    if (!variables_.contains(position))
      variables_[position] = {os::Descriptor::temporary(path), run.first, run.first};
    Characters& pending = variables_.at(position);
    std::string pairs;
    for (std::int64_t i = 0; i < run.count; ++i) pairs += {'\1', static_cast<char>(*characters++)};
    pending.file.write_at(2 * run.first, pairs);
    pending.first = std::min(pending.first, run.first);
    pending.end = std::max(pending.end, run.end());
  }
}

Bytes PendingStrings::read(const netcdf::Contents& contents, std::int32_t position, const Variable& variable,
                           const Hyperslab& box) const {
  Bytes characters(box.elements());
  Hyperslab stored = box;
  if (variable.has_records())
    stored.count[0] =
        std::clamp<std::int64_t>(records_in(contents.stored[position]) - box.start[0], 0, box.count[0]);
  netcdf::read_values(contents, position, stored, characters.data());

  const auto pending = variables_.find(position);
  if (pending == variables_.end()) return characters;
  std::size_t at = 0;
  for (const Range run : runs_of(box, variable)) {
    const std::string pairs = pending->second.file.read_at(2 * run.first, 2 * run.count);
    for (std::size_t i = 0; i < pairs.size() / 2; ++i) {
      if (pairs[2 * i] != 0) characters[at + i] = static_cast<std::byte>(pairs[2 * i + 1]);
    }
    at += run.count;
  }
  return characters;
}

void PendingStrings::write(const netcdf::File& file, const Schema& schema) const {
  netcdf::Contents contents = netcdf::read_contents(file.id());
  for (const auto& [position, pending] : variables_) {
    const Variable& variable = schema.variables[position];
    const std::int64_t length = variable.dimensions.back().length;
    const std::int64_t end = round_up(pending.end, length);
    const std::int64_t step = round_up(64 * kib, length);
    Hyperslab whole = Hyperslab::of(variable.dimensions);
    if (variable.has_records()) whole.count[0] = divide_up(end, variable.geometry().elements());
    for (std::int64_t first = round_down(pending.first, length); first < end; first += step) {
      for (const Hyperslab& box : whole.boxes({first, std::min(step, end - first)}))
        put_strings(contents.stored[position], box, read(contents, position, variable, box));
    }
  }
  contents = netcdf::read_contents(file.id());  // It may have more records now.
  for (std::size_t position = 0; position < contents.stored.size(); ++position) {
    const netcdf::StoredVariable& stored = contents.stored[position];
    if (!stored.is_string) continue;
    const Dimension& declared = schema.variables[position].dimensions.back();
    if (declared != netcdf::fitting_dimension(contents, position)) {
      declare_string_dimension(file.id(), stored.id, declared);
    } else if (!stored.declared_dimension.empty()) {
      netcdf::check(nc_del_att(file.id(), stored.id, netcdf::string_dimension_attribute), "writing strings");
    }
  }
}

void declare_string_dimension(int file, int variable, const Dimension& dimension) {
  const std::string text = cat(dimension.name, '=', dimension.length);
  netcdf::check(nc_put_att_text(file, variable, netcdf::string_dimension_attribute, text.size(), text.data()),
                "writing strings");
}

}  // namespace sluice::internal::daemon::netcdf4
