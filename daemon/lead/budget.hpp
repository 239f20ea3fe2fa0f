#pragma once

#include <map>

#include "daemon/core/messages/messages.hpp"
#include "daemon/core/messages/topology.hpp"

namespace sluice::internal::daemon {

/// Divides server.memory among its uses. The lead reserves memory for all ranks at once, as if everything
/// ended up on one of them. A quarter is for the rounds in flight. The rest is for the contexts' inboxes,
/// their layouts' tables and their collections' definitions. The read cache and the open files share what is
/// left of that.
class Budget {
 public:
  static constexpr int rounds_in_flight = 4;  ///< The limit at each crew.
  /// This is large enough to make the cost of a round's messages negligible, and small enough that writing
  /// starts soon after the first put.
  static constexpr std::int64_t stripe_bytes = 8 * mib;

  /// The limits and the inbox that a new context gets.
  struct Grant {
    FlowLimits flow_limits;
    std::int64_t inbox_bytes = 0;
  };

  Budget(const Service& service, std::int64_t memory_bytes)
      : service_(service), memory_bytes_(memory_bytes) {}

  /// These three reserve memory. If there is too little, they throw an error that says how much server.memory
  /// would be enough.
  Grant admit(const AdmitRequest& request);
  void add_layout(Participants participants, Id layout, std::int64_t table_bytes);
  /// The schema replaces the collection's earlier one.
  void add_schema(Participants participants, Id collection, const Schema& schema);

  /// Frees the reservation of the layout or the collection with this id.
  void release(Participants participants, Id id);
  /// Frees all of a context's reservations.
  void release(ContextId context);
  /// Returns the sum of the sizes that `add_layout` was given for the layouts of a schema.
  [[nodiscard]] std::int64_t table_bytes(Participants participants, const Schema& schema) const;
  [[nodiscard]] std::int64_t reserved_bytes() const;
  [[nodiscard]] std::int64_t free_bytes() const { return memory_bytes_ / 4 * 3 - reserved_bytes(); }

 private:
  [[nodiscard]] std::int64_t copies() const { return service_.fronts == service_.backs ? 3 : 2; }
  void reserve(Participants participants, Id layout, std::int64_t size_bytes);
  [[noreturn]] void refuse(std::string_view what, std::int64_t size_bytes) const;

  const Service& service_;
  std::int64_t memory_bytes_;
  /// A context's inbox is listed under `no_layout`.
  std::map<std::pair<Participants, Id>, std::int64_t> reservations_;
  std::int64_t reserved_bytes_ = 0;
  std::map<std::pair<Participants, Id>, std::int64_t> schemas_;
  std::int64_t schema_bytes_ = 0;
};

}  // namespace sluice::internal::daemon
