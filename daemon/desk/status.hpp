#pragma once

#include <map>

#include "daemon/facts.hpp"
#include "daemon/policy.hpp"

namespace sluice::daemon {

/// All that the desk knows of the daemon.
struct Picture {
  struct Word {
    RankFacts facts;
    Time time;
  };

  const Roster& roster;
  Policy policy;
  Time start;
  bool is_stopping = false;
  std::map<int, Word> ranks{};  ///< The latest from each.
};

/// The format is public: see docs/operating.md.
std::string status_json(const Picture& picture, const DeskFacts& own, Time time);

}  // namespace sluice::daemon
