#pragma once

#include "protocol/model/file_options.hpp"

namespace sluice::internal::daemon {

/// A stream of the YAML, which some context is expected to write.
struct ExpectedStream {
  std::string name;
  std::string place;
  std::vector<std::string> contexts{};  ///< Those that it is for, if it names them or their group.
  bool pools_fields = false;            ///< Each of them may bring some of its fields.
  bool is_optional = false;             ///< It needs no field.
};

/// What the settings ask of the logic.
struct Policy {
  std::int64_t memory_bytes = 0;
  std::int64_t cache_bytes = 0;
  bool tracing = false;
  /// The ranks are the model's own, so a failed context's last job must wait until all have come back for it.
  bool is_attached = false;
  bool reads_netcdf4 = false;
  bool writes_netcdf4 = false;
  /// Input is read in blocks of as much as stays in a processor's cache until it has been handed on.
  std::int64_t block_bytes = 2 * mib;
  std::vector<GroupRule> groups{};  ///< Each has its `wait_for`.
  std::vector<ExpectedStream> streams{};
};

}  // namespace sluice::internal::daemon
