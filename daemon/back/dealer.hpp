#pragma once

#include "daemon/actions.hpp"
#include "daemon/back/cache.hpp"
#include "daemon/back/holders.hpp"

namespace sluice::daemon {

/// Reads one back's blocks of one slab, and hands the pieces on: straight into the rooms of those on its
/// host, and merged to each front on another.
class Dealer {
 public:
  /// Those who read together take the blocks in turn.
  struct Turn {
    Seat seat;
    std::int64_t smallest_crew = 1;  ///< Of all that read at once. It sets the number of collective calls.
  };

  /// All of them outlive the dealer.
  Dealer(const Roster& roster, const Holders& holders, const Job& job, const std::vector<Pieces>& fronts);

  /// Collective. It may throw on this back alone, but only once it has made all its calls.
  void read(InputFile& file, Cache& cache, Turn turn);
  /// Each front on another host waits for this, whatever has failed.
  void send(Actions& actions);
  [[nodiscard]] std::int64_t read_bytes() const { return read_bytes_; }

 private:
  [[nodiscard]] bool is_needed(Range part) const;
  void deal(Range part, const std::byte* values);

  const Holders& holders_;
  const Passage& passage_;
  bool reads_by_node_;
  const Holders::Tables& tables_;
  const std::vector<Pieces>& fronts_;
  Geometry geometry_;
  std::map<int, Dealt> far_;
  std::int64_t read_bytes_ = 0;
};

}  // namespace sluice::daemon
