#pragma once

#include "protocol/model/missing_rule.hpp"
#include "protocol/model/reading.hpp"

namespace sluice::internal::daemon {
/// Turns a variable's stored values into those that a read asks for, marking the missing cells, unpacking
/// the others in the precision that xarray uses, and converting all.
class ValueDecoder {
 public:
  /// Throws if the two cannot be reconciled.
  ValueDecoder(const Variable& variable, const Decoding& decoding);

  /// Gives `stored` itself if nothing needs to change. Otherwise the values are valid until the next call.
  /// Throws if one does not fit.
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
  std::optional<MissingRule> rule_;  ///< Unless the values are wanted as they are stored.
  MissingRule::Nan nan_;
  Bytes missing_;

  std::vector<std::uint8_t> is_missing_;
  Bytes scratch_;
  Bytes values_;
};

}  // namespace sluice::internal::daemon
