#pragma once

#include "daemon/core/files/storage.hpp"

namespace sluice::internal::daemon {

/// Writes fill values into one part of a group's file. The part is either one member's share of the
/// variables, or the common variables.
class PartFiller {
 public:
  using Filter = std::function<bool(std::int32_t)>;

  /// Without a member, the part is the common variables. `is_wanted` selects variables by their position.
  PartFiller(const Schema& header, std::optional<std::int32_t> member, CrewPosition crew_position,
             const Filter& is_wanted = {});

  /// Fills one record, or the fixed variables if no record is given. Returns the number of bytes filled.
  std::int64_t fill(std::optional<std::int64_t> record,
                    const Writer& write) const;  // NOLINT(modernize-use-nodiscard)
  /// Fills the next thing that `progress` does not confirm in a file of `records` records, and advances
  /// `progress`. Returns the number of bytes filled, or nothing if nothing was left to fill.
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
  std::vector<Part> parts_;  ///< There is one for each variable of `narrowed_`.
  std::vector<std::int32_t> fixed_;
  std::vector<std::int32_t> recorded_;
};

}  // namespace sluice::internal::daemon
