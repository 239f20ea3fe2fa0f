#pragma once

#include "protocol/model/missing_rule.hpp"
#include "protocol/model/reading.hpp"

namespace sluice::internal::daemon {
/// Turns a variable's stored values into those that a read asks for. It marks the missing cells, unpacks the
/// others in the precision that xarray uses, and converts all to the wanted type.
class ValueDecoder {
 public:
  /// Throws if the variable cannot be decoded in this way.
  ValueDecoder(const Variable& variable, const Decoding& decoding);

  /// Returns the decoded values, which are valid until the next call, or `stored` itself if nothing needs to
  /// change. Throws if a value does not fit the wanted type.
  const std::byte* decode(const std::byte* stored, std::int64_t count);

 private:
  void find_packing(const Variable& variable);
  bool mark_missing(const std::byte* stored, std::int64_t count);
  const std::byte* unpack(const std::byte* stored, std::int64_t count);

  Type stored_;
  Type unpacked_;
  Type wanted_;
  std::optional<double> scale_;
  std::optional<double> offset_;
  std::optional<MissingRule> rule_;  ///< It is absent if the values are wanted as they are stored.
  MissingRule::Nan nan_;
  Bytes missing_;

  std::vector<std::uint8_t> is_missing_;
  Bytes scratch_;
  Bytes values_;
};

}  // namespace sluice::internal::daemon
