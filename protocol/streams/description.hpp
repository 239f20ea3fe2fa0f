#pragma once

#include <span>

#include "protocol/streams/field_rules.hpp"

/// The description of the streams that the daemon sends to each context when it connects.
namespace sluice::internal {

/// Raise this whenever a struct in field_rules.hpp changes after a release. The protocol's version can stay.
inline constexpr std::uint32_t stream_description_version = 1;

struct StreamDescription {
  std::vector<StreamRule> streams{};
  FieldRules fields{};
};

Bytes encode_streams(const StreamDescription& description);
/// Throws if the description has another version.
StreamDescription decode_streams(std::span<const std::byte> bytes);

}  // namespace sluice::internal
