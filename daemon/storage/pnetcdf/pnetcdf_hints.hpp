#pragma once

#include <optional>
#include <string>

#include "daemon/storage/format/format.hpp"

namespace sluice::internal::daemon::pnetcdf {

/// The few hints of ours that must win over the user's. PNETCDF_HINTS outranks a call's own hints, and is
/// read when a file is opened and when its definitions end, so they are appended to it while this lives.
class FinalHints {
 public:
  enum class File : std::uint8_t { created, existing };

  explicit FinalHints(File file);
  FinalHints(const FinalHints&) = delete;
  FinalHints& operator=(const FinalHints&) = delete;
  ~FinalHints();

  [[nodiscard]] std::vector<Hint> appended_to(std::vector<Hint> others) const;

 private:
  std::vector<Hint> hints_;
  std::optional<std::string> users_variable_;
};

/// Whether the user's hints, or PNETCDF_HINTS, may ask for some backs to write on behalf of others.
bool may_aggregate(const std::vector<Hint>& users);

}  // namespace sluice::internal::daemon::pnetcdf
