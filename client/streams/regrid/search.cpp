#include "client/streams/regrid/search.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sluice::internal::client {
namespace {

/// Finds the items whose boxes meet a given one. It cuts their latitudes into rows, and sorts each by
/// longitude.
class BoxIndex {
 public:
  explicit BoxIndex(const std::vector<Item>& items) {
    double heights = 0;
    for (const Item& item : items) {
      south_ = std::min(south_, item.box().south);
      north_ = std::max(north_, item.box().north);
      heights += item.box().north - item.box().south;
    }
    const auto count = static_cast<double>(std::max<std::size_t>(1, items.size()));
    height_ = std::max({(north_ - south_) / std::sqrt(count), 4 * heights / count, 1e-9});
    rows_.resize(row_of(north_) + 1);
    for (const Item& item : items) {
      const Box box = item.box();
      for (std::size_t row = row_of(box.south); row <= row_of(box.north); ++row) {
        rows_[row].push_back({box.west, box.east, item});
        if (box.east >= 360) rows_[row].push_back({box.west - 360, box.east - 360, item});
      }
    }
    for (std::vector<Entry>& row : rows_) {
      std::ranges::sort(row, {}, &Entry::west);
      for (std::size_t i = 1; i < row.size(); ++i)
        row[i].farthest_east = std::max(row[i].farthest_east, row[i - 1].farthest_east);
    }
  }

  void find(const Box& box, std::vector<Item>& found) const {
    found.clear();
    for (std::size_t row = row_of(box.south); row <= row_of(box.north); ++row) {
      find_in(rows_[row], box, found);
      if (box.east >= 360) find_in(rows_[row], {box.south, box.north, box.west - 360, box.east - 360}, found);
    }
    std::ranges::sort(found, {}, &Item::number);
    found.erase(std::ranges::unique(found, {}, &Item::number).begin(), found.end());
  }

 private:
  struct Entry {
    double west;
    double farthest_east;  ///< Of this entry and those before it.
    Item item;
  };

  [[nodiscard]] std::size_t row_of(double latitude) const {
    return static_cast<std::size_t>(std::max(0.0, (std::min(latitude, north_) - south_) / height_));
  }

  static void find_in(const std::vector<Entry>& row, const Box& box, std::vector<Item>& found) {
    auto entry = std::ranges::lower_bound(row, box.west, {}, &Entry::farthest_east);
    for (; entry != row.end() && entry->west <= box.east; ++entry) {
      const Box own = entry->item.box();
      const double east = entry->west < own.west ? own.east - 360 : own.east;
      if (east >= box.west && own.south <= box.north && own.north >= box.south) found.push_back(entry->item);
    }
  }

  double south_ = 90;
  double north_ = -90;
  double height_ = 1;
  std::vector<std::vector<Entry>> rows_;
};

void append_item(std::vector<double>& list, std::int64_t number, const Box& box,
                 std::span<const double> extras) {
  list.insert(list.end(), {static_cast<double>(number), box.south, box.north, box.west, box.east});
  list.insert(list.end(), extras.begin(), extras.end());
}

std::vector<Item> items_in(const std::vector<std::vector<double>>& lists, std::size_t extras) {
  std::vector<Item> items;
  for (const std::vector<double>& list : lists) {
    for (std::size_t at = 0; at < list.size(); at += Item::header_length + extras)
      items.emplace_back(&list[at]);
  }
  return items;
}

}  // namespace

Search::Search(const Peers& peers, const Grid& source, const Grid& target, std::int64_t memory_bytes)
    : peers_(peers),
      source_cells_(source.cells()),
      target_cells_(target.cells()),
      memory_bytes_(memory_bytes) {
  const Grid& larger = source_cells_ > target_cells_ ? source : target;
  const Range own = larger.own_cells();
  const std::int64_t count = std::min<std::int64_t>(own.count, std::max(8, 4096 / peers.size()));
  for (std::int64_t i = 0; i < count; ++i) {
    const double fraction =
        std::fmod(static_cast<double>(i) * std::numbers::phi, 1);  // It favours no column.
    const Position centre =
        larger.centre(own.first + static_cast<std::int64_t>(fraction * static_cast<double>(own.count)));
    if (centre.is_known()) latitudes_.push_back(centre.latitude);
  }
  latitudes_ = peers.concatenate(latitudes_);
  std::ranges::sort(latitudes_);
}

std::int64_t Search::band_of(const Box& box, std::int64_t bands) const {
  const std::int64_t below =
      std::ranges::lower_bound(latitudes_, (box.south + box.north) / 2) - latitudes_.begin();
  return below * bands / (std::ssize(latitudes_) + 1);
}

void Search::match(const ItemSource& targets, const ItemSource& sources, const Visit& visit) const {
  const auto size_bytes = [](const ItemSource& items, std::int64_t count) {
    constexpr std::int64_t overhead = 8;  // For the index, and for the copies in transit.
    return count * static_cast<std::int64_t>((Item::header_length + items.extras_per_item + overhead) *
                                             sizeof(double));
  };
  constexpr std::int64_t most_passes = 64;
  const std::int64_t passes =
      std::min(most_passes, divide_up(size_bytes(sources, source_cells_) + size_bytes(targets, target_cells_),
                                      std::max(mib, memory_bytes_) * peers_.size()));
  for (std::int64_t pass = 0; pass < passes; ++pass) {
    std::vector<std::vector<double>> own_targets(peers_.size());
    targets.list([&](std::int64_t number, const Box& box, std::span<const double> extras) {
      const std::int64_t band = band_of(box, passes * peers_.size());
      if (band / peers_.size() == pass) append_item(own_targets[band % peers_.size()], number, box, extras);
    });
    own_targets = peers_.exchange(std::move(own_targets));
    const std::vector<Item> wanted = items_in(own_targets, targets.extras_per_item);

    // Each rank needs the sources between its southernmost and northernmost targets.
    std::vector<double> extents{91, -91};
    for (const Item& item : wanted)
      extents = {std::min(extents[0], item.box().south), std::max(extents[1], item.box().north)};
    extents = peers_.concatenate(extents);
    std::vector<double> northmost(peers_.size());  // Of this rank and those before it.
    std::vector<double> southmost(peers_.size());  // Of this rank and those after it.
    for (std::size_t rank = 0, last = northmost.size() - 1; rank <= last; ++rank) {
      northmost[rank] = std::max(extents[2 * rank + 1], rank > 0 ? northmost[rank - 1] : -91);
      southmost[last - rank] =
          std::min(extents[2 * (last - rank)], rank > 0 ? southmost[last - rank + 1] : 91);
    }
    if (southmost.front() > 90) continue;

    std::vector<std::vector<double>> own_sources(peers_.size());
    sources.list([&](std::int64_t number, const Box& box, std::span<const double> extras) {
      std::size_t rank = std::ranges::lower_bound(northmost, box.south) - northmost.begin();
      for (; rank < southmost.size() && southmost[rank] <= box.north; ++rank) {
        if (extents[2 * rank] <= box.north && extents[2 * rank + 1] >= box.south)
          append_item(own_sources[rank], number, box, extras);
      }
    });
    own_sources = peers_.exchange(std::move(own_sources));
    const BoxIndex index(items_in(own_sources, sources.extras_per_item));
    std::vector<Item> found;
    for (const Item& target : wanted) {
      index.find(target.box(), found);
      visit(target, found);
    }
  }
}

}  // namespace sluice::internal::client
