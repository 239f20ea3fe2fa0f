#pragma once

#include <string_view>

namespace sluice::internal::os {

/// Loads libsluice-engine.so, and calls its function `entry`. It looks for the library beside the caller's
/// own file first.
const void* call_engine(const char* entry);
/// Throws unless `version` is the version of this build.
void require_own_version(std::string_view version);

/// Returns the engine's table of functions. `Table` names its `entry` function, and starts with the engine's
/// `version`. Throws if no engine of this release is found.
template <class Table>
const Table& load_engine() {
  const auto* table = static_cast<const Table*>(call_engine(Table::entry));
  require_own_version(table->version);
  return *table;
}

}  // namespace sluice::internal::os
