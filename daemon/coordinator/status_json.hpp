#pragma once

#include <map>

#include "daemon/core/messages/policy.hpp"
#include "daemon/core/messages/status.hpp"

namespace sluice::internal::daemon {

/// The latest reports of the daemon's ranks, with what else is needed to format the status.
struct DaemonStatus {
  struct RankReport {
    RankStatus status;
    Time time;
  };

  const Topology& topology;
  Policy policy;
  Time start;
  bool is_stopping = false;
  std::map<int, RankReport> ranks{};  ///< The latest report from each rank.
  std::int64_t frames_without_space = 0;
  std::int64_t other_failed_frames = 0;
};

/// Formats the status as JSON. The format is public: see docs/operating.md.
std::string status_json(const DaemonStatus& daemon_status, const CoordinatorStatus& own, Time time);

}  // namespace sluice::internal::daemon
