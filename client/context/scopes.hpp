#pragma once

#include "client/context/stager.hpp"

namespace sluice::internal::client {

/// Holds a stager and counters for each scope: one set for the calls of the whole context, and one for the
/// calls that this rank makes alone. Keeping them separate keeps the ids and rounds equal on all ranks.
class Scopes {
 public:
  Scopes(Pipeline& pipeline, std::span<std::byte> buffer, const FlowLimits& flow_limits)
      : context_{{pipeline, buffer, flow_limits, Scope::context}, 0},
        rank_{{pipeline, buffer, flow_limits, Scope::rank}, before_rank_ids} {}

  Stager& stager(Scope scope) { return of(scope).stager; }
  Id new_id(Scope scope) { return ++of(scope).last_id; }
  /// Returns an id for a group or a handler. These have their own counter, because ranks make them at
  /// different times.
  Id new_local_id() { return ++last_local_id_; }
  ReadId new_read(Scope scope) { return of(scope).last_read += scope == Scope::context ? 1 : -1; }
  [[nodiscard]] bool has_made(Id id) const {
    return (id > 0 && id <= context_.last_id) || (id > before_rank_ids && id <= rank_.last_id) ||
           (id > before_local_ids && id <= last_local_id_);
  }

 private:
  struct PerScope {
    Stager stager;
    Id last_id = 0;
    ReadId last_read = 0;
  };
  static constexpr Id before_rank_ids = 1'000'000'000;
  static constexpr Id before_local_ids = 2'000'000'000;

  PerScope& of(Scope scope) { return scope == Scope::context ? context_ : rank_; }

  PerScope context_;
  PerScope rank_;
  Id last_local_id_ = before_local_ids;
};

}  // namespace sluice::internal::client
