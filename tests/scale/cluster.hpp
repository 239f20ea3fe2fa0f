#pragma once

#include <deque>
#include <functional>

#include "client/context/context.hpp"
#include "tests/scale/meter.hpp"
#include "tests/scale/void_storage.hpp"

namespace sluice::internal::scale {

/// Runs the real logic of one context and of a daemon with default settings, in one thread. The daemon has
/// its own nodes, with four fronts and four backs on each. Messages take no time, and no payload crosses a
/// channel.
class Cluster {
 public:
  /// The cost of one phase. Each figure in `client` and `daemon` is the maximum over those ranks.
  struct Cost {
    std::int64_t messages = 0;  ///< The total over all ranks.
    std::int64_t elements = 0;  ///< The number of elements that were written or read.
    Meter client;
    Meter daemon;
    Duration mean_client_work{};
  };
  using Phase = std::function<void(client::Context&, int rank)>;

  /// Creates a cluster with as many backs as fronts.
  static std::unique_ptr<Cluster> of(int clients, int fronts);
  Cluster() = default;
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  virtual ~Cluster() = default;

  /// Runs the phase on every client, and runs the daemon until it has nothing more to do.
  virtual Cost run(const Phase& phase) = 0;
};

}  // namespace sluice::internal::scale
