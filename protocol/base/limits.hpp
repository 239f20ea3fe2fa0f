#pragma once

#include "protocol/base/basics.hpp"

/// All documented limits. docs/guarantees.md lists them for users.
namespace sluice::internal::limits {

inline constexpr std::int64_t name_bytes = 256;
inline constexpr std::int64_t path_bytes = 4000;
inline constexpr std::int64_t variable_dimensions = 32;
inline constexpr std::int64_t collection_dimensions = 1024;
inline constexpr std::int64_t collection_variables = 65536;
inline constexpr std::int64_t attributes = 8192;  ///< Per variable or collection.
inline constexpr std::int64_t attribute_bytes = 4 * mib;
inline constexpr std::int64_t schema_bytes = 16 * mib;
inline constexpr std::int64_t variable_bytes = std::int64_t{1} << 46;
inline constexpr std::int64_t records = (std::int64_t{1} << 31) - 1;
inline constexpr std::int64_t layout_runs = 32 * mib;  ///< Per rank.
inline constexpr std::int64_t collections = 512;       ///< Per context.
inline constexpr std::int64_t pending_reads = 16384;   ///< Per rank.
inline constexpr std::int64_t contexts = 256;          ///< MPICH has about 2,000 communicators.
inline constexpr std::int64_t context_ranks = mib;
/// Per context. It is limited because the coordinator alone writes the trace.
inline constexpr std::int64_t traced_ranks = 256;
inline constexpr std::int64_t services = 256;
inline constexpr std::int64_t groups = 1024;
inline constexpr std::int64_t members = 1024;
/// The fences and joins that one context may have waiting.
inline constexpr std::int64_t control_requests = 1024;
inline constexpr std::int64_t value_bytes = 64 * kib;
inline constexpr std::int64_t directory_bytes = mib;  ///< The total size of one context's keys and values.
inline constexpr std::int64_t event_bytes = 4 * kib;
inline constexpr std::int64_t unreceived_events = 256;
inline constexpr std::int64_t log_message_bytes = 4 * kib;
inline constexpr std::int64_t message_bytes = gib;
inline constexpr std::int64_t endpoint_request_bytes = 64 * kib;
inline constexpr std::int64_t endpoint_reply_bytes = 256 * mib;
inline constexpr std::int64_t contact_bytes = 16 * kib;
inline constexpr std::int64_t yaml_bytes = mib;
inline constexpr std::int64_t yaml_depth = 32;
inline constexpr std::int64_t include_depth = 16;
inline constexpr std::int64_t included_files = 256;
inline constexpr std::int64_t xml_bytes = 64 * mib;  ///< Of an iodef.xml and all that it includes.
inline constexpr std::int64_t xml_files = 4096;
inline constexpr std::int64_t xml_depth = 64;
inline constexpr std::int64_t xml_elements = 1'000'000;  ///< Per context.
inline constexpr std::int64_t xml_chain_length = 256;    ///< Of elements, each made from the one before.
inline constexpr std::int64_t derived_fields = 8192;     ///< Also the limit for grids, and for inputs.
inline constexpr std::int64_t chain_length = 32;  ///< Of derived fields, each made from the one before.
inline constexpr std::int64_t expression_bytes = 4000;
inline constexpr std::int64_t expression_depth = 64;
inline constexpr std::int64_t cycle_parts = 288;
inline constexpr std::int64_t grid_points =
    100'000;  ///< Along the latitudes or the longitudes of a target grid.
inline constexpr std::int64_t cell_corners = 64;
inline constexpr std::int64_t input_files = 100'000;
/// The years allowed on either side of year 0, so that sums of times cannot overflow.
inline constexpr std::int32_t years = 50'000;
inline constexpr std::int64_t streams = 1024;
inline constexpr std::int64_t step_windows = 100'000;  ///< The windows that one step may end in one stream.
inline constexpr Duration duration = std::chrono::hours(24 * 3650);

inline constexpr std::int64_t least_buffer_bytes = 4 * kib;
inline constexpr std::int64_t least_memory_bytes = mib;
inline constexpr std::int64_t most_buffer_bytes = 1024 * gib;  ///< For client.buffer and server.memory.

}  // namespace sluice::internal::limits
