#pragma once

#include <span>

#include "protocol/streams/stream_rule.hpp"

/// The description of the streams that the daemon sends to each context when it connects.
namespace sluice::internal {

/// Raise this whenever a struct in stream_rule.hpp changes after a release. The protocol's version can stay.
inline constexpr std::uint32_t stream_description_version = 1;

Bytes encode_streams(const std::vector<StreamRule>& streams);
/// Throws if the description has another version.
std::vector<StreamRule> decode_streams(std::span<const std::byte> bytes);

}  // namespace sluice::internal
