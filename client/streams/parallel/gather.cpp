#include "client/streams/parallel/gather.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace sluice::internal::client {
namespace {

/// Consecutive elements of the whole array, and where one rank has or wants them.
struct Listing {
  std::int64_t index = 0;
  std::int64_t count = 0;
  std::int64_t position = 0;
  std::int64_t rank = 0;
};

/// Sends each entry to the rank that keeps the directory for it.
std::vector<Listing> to_directory(const Peers& peers, const IndexTable& table, std::int64_t total) {
  const std::int64_t share = divide_up(total, peers.size());
  std::vector<std::vector<Listing>> parts(peers.size());
  for (auto [index, left, position] : table.entries()) {
    for (std::int64_t count = 0; left > 0; index += count, position += count, left -= count) {
      count = std::min(left, share - index % share);
      parts[peers.owner(index, total)].push_back({index, count, position, peers.rank()});
    }
  }
  std::vector<Listing> listings;
  for (const auto& part : peers.exchange(std::move(parts)))
    listings.insert(listings.end(), part.begin(), part.end());
  return listings;
}

std::vector<std::vector<Range>> by_rank(const std::vector<std::vector<Listing>>& parts) {
  std::vector<std::vector<Range>> ranges(parts.size());
  for (const Listing& each : std::views::join(parts)) {
    std::vector<Range>& list = ranges[each.rank];
    if (list.empty() || list.back().end() != each.position) list.push_back({each.position, 0});
    list.back().count += each.count;
  }
  return ranges;
}

}  // namespace

Gather::Gather(const Peers& peers, const ArrayDescription& array, const std::vector<Range>& wanted)
    : peers_(peers), count_(total_count(wanted)) {
  const std::int64_t total = count_cells(array.shape);
  std::vector<Listing> held = to_directory(peers, IndexTable(array), total);
  std::ranges::sort(held, {}, &Listing::index);
  // Both sides of each transfer hear of its pieces in the same order.
  std::vector<std::vector<Listing>> for_senders(peers.size());
  std::vector<std::vector<Listing>> for_receivers(peers.size());
  for (const Listing& request : to_directory(peers, IndexTable(wanted), total)) {
    auto each = std::ranges::upper_bound(held, request.index, {},
                                         [](const Listing& one) { return one.index + one.count; });
    for (; each != held.end() && each->index < request.index + request.count; ++each) {
      const std::int64_t first = std::max(each->index, request.index);
      const std::int64_t count = std::min(each->index + each->count, request.index + request.count) - first;
      for_senders[each->rank].push_back({first, count, each->position + first - each->index, request.rank});
      for_receivers[request.rank].push_back(
          {first, count, request.position + first - request.index, each->rank});
    }
  }
  sends_ = by_rank(peers.exchange(std::move(for_senders)));
  receives_ = by_rank(peers.exchange(std::move(for_receivers)));
  std::int64_t received = 0;
  for (const std::vector<Range>& ranges : receives_) received += total_count(ranges);
  has_gaps_ = received < count_;
}

void Gather::fetch(std::span<const double> own, std::vector<double>& wanted) const {
  has_gaps_ ? wanted.assign(count_, std::nan("")) : wanted.resize(count_);
  std::vector<Bytes> parts(peers_.size());
  for (int other = 0; other < peers_.size(); ++other) {
    if (other == peers_.rank()) continue;
    parts[other].reserve(total_count(sends_[other]) * sizeof(double));
    for (const auto& [first, count] : sends_[other]) {
      const auto bytes = std::as_bytes(own.subspan(first, count));
      parts[other].insert(parts[other].end(), bytes.begin(), bytes.end());
    }
  }
  parts = peers_.exchange(std::move(parts));
  for (int other = 0; other < peers_.size(); ++other) {
    const bool is_own = other == peers_.rank();
    // This rank's own elements are copied straight from where they are.
    const std::vector<Range> whole{{0, std::ssize(parts[other]) / std::int64_t{sizeof(double)}}};
    const std::byte* const from = is_own ? std::as_bytes(own).data() : parts[other].data();
    auto source = is_own ? sends_[other].begin() : whole.begin();
    std::int64_t used = 0;
    for (auto [first, left] : receives_[other]) {
      for (std::int64_t count = 0; left > 0; first += count, left -= count) {
        count = std::min(left, source->count - used);
        std::memcpy(&wanted[first], from + (source->first + used) * sizeof(double), count * sizeof(double));
        used = (used + count) % source->count;
        if (used == 0) ++source;
      }
    }
  }
}

std::vector<double> gather_elements(const Peers& peers, const ArrayDescription& array,
                                    std::span<const double> own, const std::vector<Stretch>& indices) {
  const std::vector<Range> wanted = distinct_indices(indices);
  std::vector<double> fetched;
  Gather(peers, array, wanted).fetch(own, fetched);
  std::vector<double> values;
  for (const auto& [offset, step, count] : IndexTable(wanted).positions_of(indices)) {
    for (std::int64_t i = 0; i < count; ++i)
      values.push_back(offset == no_index ? std::nan("") : fetched[offset + i * step]);
  }
  return values;
}

}  // namespace sluice::internal::client
