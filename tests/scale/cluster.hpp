#pragma once

#include <deque>
#include <functional>

#include "client/context/context.hpp"
#include "tests/scale/meter.hpp"
#include "tests/scale/void_storage.hpp"

namespace sluice::internal::scale {

/// The real logic of one context and a daemon with default settings, in one thread. The daemon has nodes of
/// its own, with four fronts and four backs on each. Messages take no time, and no payload crosses a channel.
class Cluster {
 public:
  /// A phase's cost to the client and the daemon rank that had the most of each.
  struct Cost {
    std::int64_t messages = 0;  ///< In all.
    std::int64_t elements = 0;  ///< That were written or read.
    Meter client;
    Meter daemon;
    Duration mean_client_work{};
  };
  using Phase = std::function<void(client::Context&, int rank)>;

  /// It has as many backs as fronts.
  static std::unique_ptr<Cluster> of(int clients, int fronts);
  Cluster() = default;
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  virtual ~Cluster() = default;

  /// Every client runs the phase, and the daemon until it has nothing more to do.
  virtual Cost run(const Phase& phase) = 0;
};

}  // namespace sluice::internal::scale
