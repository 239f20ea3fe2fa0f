#pragma once

#include "daemon/core/messages/topology.hpp"
#include "protocol/model/file_options.hpp"

namespace sluice::internal::daemon {

/// A stream in the YAML, which some context is expected to write.
struct ExpectedStream {
  std::string name;
  /// Where the YAML defines it, for error messages.
  std::string place;
  std::vector<std::string> contexts{};  ///< The contexts that it is for, if it names them or their group.
  bool pools_fields = false;            ///< Each of those contexts may supply some of its fields.
  bool is_optional = false;             ///< All its fields are optional.
  bool is_for_group = false;            ///< Its contexts are the members of a group.
};

/// The settings that the daemon's logic depends on.
struct Policy {
  std::int64_t memory_bytes = 0;
  std::int64_t cache_bytes = 0;
  bool tracing = false;
  /// The daemon runs on the model's own ranks. A failed context's last job must then wait until all of them
  /// have come to disconnect.
  bool is_attached = false;
  bool reads_netcdf4 = false;
  bool writes_netcdf4 = false;
  /// Input is read in blocks of this size, which stay in the processor's cache until they have been passed
  /// on.
  std::int64_t block_bytes = 2 * mib;
  std::vector<GroupRule> groups{};  ///< In each rule, `wait_for` is set.
  std::vector<ExpectedStream> streams{};
  ServiceSpec new_service{};  ///< The settings of a service that an operator adds.
};

}  // namespace sluice::internal::daemon
