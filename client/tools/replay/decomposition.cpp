#include "client/tools/replay/decomposition.hpp"

#include <mpi.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <set>
#include <stdexcept>
#include <utility>

namespace sluice::replay {
namespace {

void split(RankPart& rank_part, std::size_t d, int part, int parts) {
  rank_part.start[d] = rank_part.shape[d] * part / parts;
  rank_part.count[d] = rank_part.shape[d] * (part + 1) / parts - rank_part.start[d];
}

void require_whole(bool condition, int map, const std::string& path) {
  if (!condition)
    throw std::runtime_error("the map D" + std::to_string(map) + " of '" + path +
                             "' is damaged or incomplete");
}

}  // namespace

Bytes RankPart::read(const SourceFile& file, const SourceVariable& variable, std::int64_t record) const {
  const auto offset = static_cast<std::ptrdiff_t>(first);
  Shape starts(variable.shape.size());
  Shape counts = variable.shape;
  if (!indices) {
    std::ranges::copy(start, starts.begin() + offset);
    std::ranges::copy(count, counts.begin() + offset);
    return file.read(variable, record, starts, counts);
  }
  // It reads one plane at a time, so that no rank holds a whole variable.
  const std::int64_t planes = product({counts.begin(), counts.begin() + offset});
  const std::int64_t cell_bytes =
      product({counts.begin() + offset + std::ssize(shape), counts.end()}) * size_of(variable.type);
  std::fill_n(counts.begin(), first, 1);
  Bytes values(planes * indices->size() * cell_bytes);
  std::byte* out = values.data();
  for (std::int64_t plane = 0; plane < planes; ++plane) {
    std::int64_t rest = plane;
    for (std::size_t d = first; d-- > 0; rest /= variable.shape[d]) starts[d] = rest % variable.shape[d];
    const Bytes whole = file.read(variable, record, starts, counts);
    for (const std::int64_t index : *indices) {
      if (index >= 0) std::copy_n(whole.begin() + index * cell_bytes, cell_bytes, out);
      out += cell_bytes;
    }
  }
  return values;
}

void Decomposition::load_maps(const SourceFile& file, const std::string& path) {
  for (int number = 1;; ++number) {
    const std::string prefix = "D" + std::to_string(number) + '.';
    RankPart rank_part{.shape = file.integer_attribute(prefix + "dims"), .indices = Shape{}};
    if (rank_part.shape.empty()) break;
    const Shape runs = file.integers(prefix + "nreqs");
    const Shape fill_starts = file.integers(prefix + "fill_starts");
    const Shape offsets = file.integers(prefix + "offsets");
    const Shape lengths = file.integers(prefix + "lengths");
    const auto require = [&](bool condition) { require_whole(condition, number, path); };
    require(!runs.empty() && lengths.size() == offsets.size() &&
            (fill_starts.empty() || fill_starts.size() == runs.size()));
    std::size_t at = 0;
    // With fewer ranks than the map was made for, each takes over several of its ranks.
    for (std::size_t owner = 0; owner < runs.size(); ++owner) {
      for (std::int64_t run = 0; run < runs[owner]; ++run, ++at) {
        require(at < offsets.size() && offsets[at] >= 0 &&
                lengths[at] <= product(rank_part.shape) - offsets[at]);
        const bool has_data = fill_starts.empty() || run < fill_starts[owner];
        for (std::int64_t i = 0; std::cmp_equal(owner % ranks_, rank_) && i < lengths[at]; ++i) {
          rank_part.indices->push_back(has_data ? offsets[at] + i : -1);
        }
      }
    }
    maps_.push_back(std::move(rank_part));
  }
  if (maps_.empty())
    throw std::runtime_error("'" + path + "' is not a decomposition map: it has no attribute D1.dims");
  // The map with the most dimensions wins and, among equals, the later one.
  std::ranges::reverse(maps_);
  std::ranges::stable_sort(maps_, std::greater(),
                           [](const RankPart& rank_part) { return rank_part.shape.size(); });
}

std::optional<RankPart> Decomposition::mapped(const SourceVariable& variable) const {
  for (RankPart rank_part : maps_) {
    const auto found = std::ranges::search(variable.shape, rank_part.shape);
    rank_part.first = found.begin() - variable.shape.begin();
    if (!found.empty()) return rank_part;
  }
  return std::nullopt;
}

std::optional<RankPart> Decomposition::part_of(const SourceVariable& variable) const {
  const std::size_t rank = variable.shape.size();
  const bool repeats_dimension = std::set(variable.names.begin(), variable.names.end()).size() < rank;
  if (variable.type == internal::Type::text || rank == 0 || repeats_dimension) return std::nullopt;
  if (auto rank_part = mapped(variable)) return rank_part;

  // The two neighbouring dimensions with the most cells are taken to be the horizontal ones.
  RankPart rank_part{.shape = {variable.shape.front()}};
  for (std::size_t d = 0; d + 1 < rank; ++d) {
    const Shape pair{variable.shape[d], variable.shape[d + 1]};
    if (product(pair) >= product(rank_part.shape)) rank_part = {d, pair};
  }
  rank_part.start.resize(rank_part.shape.size());
  rank_part.count = rank_part.shape;
  if (style_ == Style::scattered) {
    Shape cells(product(rank_part.shape));
    std::iota(cells.begin(), cells.end(), 0);
    std::ranges::shuffle(cells, std::mt19937_64(cells.size()));  // The order is the same on every rank.
    rank_part.indices.emplace(cells.begin() + std::ssize(cells) * rank_ / ranks_,
                              cells.begin() + std::ssize(cells) * (rank_ + 1) / ranks_);
  } else if (style_ == Style::rows || rank == 1) {
    split(rank_part, 0, rank_, ranks_);
  } else {
    std::array<int, 2> grid{};
    MPI_Dims_create(ranks_, 2, grid.data());
    split(rank_part, 0, rank_ / grid[0], grid[1]);
    split(rank_part, 1, rank_ % grid[0], grid[0]);
  }
  return rank_part;
}

}  // namespace sluice::replay
