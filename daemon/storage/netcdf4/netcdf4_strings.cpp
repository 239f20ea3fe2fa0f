#include "daemon/storage/netcdf4/netcdf4_strings.hpp"

#include <algorithm>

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

Hyperslab whole_strings(Hyperslab box, const Variable& variable) {
  box.start.back() = 0;
  box.count.back() = variable.dimensions.back().length;
  return box;
}

}  // namespace

void StringCharacters::write(Dataset& dataset, const Variable& variable, const Hyperslab& box,
                             const std::byte* characters) {
  os::Descriptor& file = files_[variable.name];
  if (!file) file = os::Descriptor::temporary(beside_);
  for (const Range run : runs_of(box, variable)) {
    std::string pairs;
    for (std::int64_t i = 0; i < run.count; ++i) pairs += {'\1', static_cast<char>(*characters++)};
    file.write_at(2 * run.first, pairs);
  }
  const Hyperslab whole = whole_strings(box, variable);
  const std::int64_t step = round_up(64 * kib, whole.count.back());
  for (std::int64_t first = 0; first < whole.elements(); first += step) {
    for (const Hyperslab& part : whole.boxes({first, std::min(step, whole.elements() - first)}))
      dataset.write(part, read(dataset, variable, part).data());
  }
}

Bytes StringCharacters::read(Dataset& dataset, const Variable& variable, const Hyperslab& box) const {
  const Hyperslab whole = whole_strings(box, variable);
  Bytes stored(whole.elements());
  dataset.read(whole, stored.data());
  Bytes characters;
  for (std::int64_t at = box.start.back(); at < std::ssize(stored); at += whole.count.back())
    characters.insert(characters.end(), stored.begin() + at, stored.begin() + at + box.count.back());

  const auto file = files_.find(variable.name);
  if (file == files_.end()) return characters;
  std::size_t at = 0;
  for (const Range run : runs_of(box, variable)) {
    const std::string pairs = file->second.read_at(2 * run.first, 2 * run.count);
    for (std::size_t i = 0; i < pairs.size() / 2; ++i) {
      if (pairs[2 * i] != 0) characters[at + i] = static_cast<std::byte>(pairs[2 * i + 1]);
    }
    at += run.count;
  }
  return characters;
}

}  // namespace sluice::internal::daemon::netcdf4
