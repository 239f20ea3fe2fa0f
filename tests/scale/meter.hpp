#pragma once

#include <cstdint>
#include <set>

#include "protocol/base/basics.hpp"

namespace sluice::internal::scale {

/// What one simulated rank has cost since the last `restart`.
struct Meter {
  std::int64_t messages = 0;  ///< Both sent and received messages count.
  /// The clients from which this rank has received a message.
  std::set<int> client_peers{};
  Duration work{};
  std::int64_t heap_bytes = 0;  ///< The memory that it has allocated and that nobody has freed.
  std::int64_t peak_heap_bytes = 0;

  void restart() { *this = {.heap_bytes = heap_bytes, .peak_heap_bytes = heap_bytes}; }
};

/// Charges allocations to a meter for as long as it exists. The meter must outlive those allocations. With
/// null, nobody is charged.
class [[nodiscard]] ChargeScope {
 public:
  explicit ChargeScope(Meter* meter);
  ChargeScope(const ChargeScope&) = delete;
  ChargeScope& operator=(const ChargeScope&) = delete;
  ~ChargeScope();

 private:
  Meter* before_;
};

Duration processor_time();

}  // namespace sluice::internal::scale
