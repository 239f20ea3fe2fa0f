#pragma once

#include "daemon/core/files/storage.hpp"

namespace sluice::internal::daemon {

/// Some variables of a group's file, as far as they are one member's or are common, for filling them.
class PartFiller {
 public:
  using Filter = std::function<bool(std::int32_t)>;

  /// Without a member, the common variables. `is_wanted` picks among them by position.
  PartFiller(const Schema& header, std::optional<std::int32_t> member, CrewPosition crew_position,
             const Filter& is_wanted = {});

  /// Without a record, the fixed variables. Gives the number of bytes.
  std::int64_t fill(std::optional<std::int64_t> record,
                    const Writer& write) const;  // NOLINT(modernize-use-nodiscard)
  /// Fills some of what `progress` does not vouch for in a file of so many records, and advances it. Gives
  /// nothing if none was left.
  std::optional<std::int64_t> fill_next(MemberProgress& progress, std::int64_t records,
                                        const Writer& write) const;

 private:
  struct Part {
    std::int32_t position = 0;
    Hyperslab within;
  };

  std::int32_t member_;
  CrewPosition crew_position_;
  Schema narrowed_;
  std::vector<Part> parts_;  ///< For each of those variables.
  std::vector<std::int32_t> fixed_;
  std::vector<std::int32_t> recorded_;
};

}  // namespace sluice::internal::daemon
