#pragma once

#include <map>
#include <memory>

#include "daemon/core/messages/messages.hpp"

namespace sluice::internal::daemon {

/// Follows a context's agreed calls, so that it knows each collection's schema and can describe calls in
/// error messages.
class CallTracker {
 public:
  void follow(const Call& call);
  /// Returns null for a collection that has not begun a frame.
  [[nodiscard]] std::shared_ptr<const Schema> schema_of(Id collection) const;

  /// Returns a phrase such as "commit frame 3 of collection 'history'".
  [[nodiscard]] std::string describe(const Call& call) const;
  /// Returns an error message that names both ranks, and the first item in which their calls differ.
  [[nodiscard]] std::string disagreement(const RankRequest& minority, const RankRequest& majority) const;

 private:
  struct Entry {
    std::shared_ptr<const Schema> schema;
    std::int64_t frames = 0;
  };

  [[nodiscard]] std::string collection_name(Id collection) const;
  [[nodiscard]] std::string frame_name(Id collection) const;
  [[nodiscard]] std::string describe_put(const Round& round, std::size_t slab) const;

  std::map<Id, Entry> collections_;
};

}  // namespace sluice::internal::daemon
