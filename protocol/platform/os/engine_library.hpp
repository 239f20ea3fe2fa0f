#pragma once

#include <string_view>

namespace sluice::internal::os {

/// Loads libsluice-engine.so, from beside the caller's own file if it is there, and calls this function of
/// it.
const void* call_engine(const char* entry);
void require_own_version(std::string_view version);

/// `Table` has the name of its `entry`, and starts with the engine's `version`. Throws if there is no engine
/// of this release.
template <class Table>
const Table& load_engine() {
  const auto* table = static_cast<const Table*>(call_engine(Table::entry));
  require_own_version(table->version);
  return *table;
}

}  // namespace sluice::internal::os
