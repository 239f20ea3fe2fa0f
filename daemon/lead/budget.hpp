#pragma once

#include <map>

#include "daemon/core/messages/messages.hpp"
#include "daemon/core/messages/topology.hpp"

namespace sluice::internal::daemon {

/// Shares out server.memory. The lead promises for all ranks at once, as if everything landed on one of them.
/// A quarter is for the rounds in flight, and the rest for the contexts' inboxes, their layouts' tables and
/// their collections' definitions. The cache and the open files share what is left of that.
class Budget {
 public:
  static constexpr int rounds_in_flight = 4;  ///< At each crew.
  /// Enough to make a round's messages negligible, and little enough that writing starts soon after the first
  /// put.
  static constexpr std::int64_t stripe_bytes = 8 * mib;

  struct Grant {
    FlowLimits flow_limits;
    std::int64_t inbox_bytes = 0;
  };

  Budget(const Service& service, std::int64_t memory_bytes)
      : service_(service), memory_bytes_(memory_bytes) {}

  /// These throw, with the setting that would do, if there is no room.
  Grant admit(const AdmitRequest& request);
  void add_layout(Participants participants, Id layout, std::int64_t table_bytes);
  /// In the place of the collection's earlier one.
  void add_schema(Participants participants, Id collection, const Schema& schema);

  /// `id` is a layout's or a collection's.
  void release(Participants participants, Id id);
  void release(ContextId context);
  /// The sum of what `add_layout` was given for the layouts of a schema.
  [[nodiscard]] std::int64_t table_bytes(Participants participants, const Schema& schema) const;
  [[nodiscard]] std::int64_t reserved_bytes() const;
  [[nodiscard]] std::int64_t free_bytes() const { return memory_bytes_ / 4 * 3 - reserved_bytes(); }

 private:
  [[nodiscard]] std::int64_t copies() const { return service_.fronts == service_.backs ? 3 : 2; }
  void reserve(Participants participants, Id layout, std::int64_t size_bytes);
  [[noreturn]] void refuse(std::string_view what, std::int64_t size_bytes) const;

  const Service& service_;
  std::int64_t memory_bytes_;
  std::map<std::pair<Participants, Id>, std::int64_t> reservations_;  ///< An inbox is under no_layout.
  std::int64_t reserved_bytes_ = 0;
  std::map<std::pair<Participants, Id>, std::int64_t> schemas_;
  std::int64_t schema_bytes_ = 0;
};

}  // namespace sluice::internal::daemon
