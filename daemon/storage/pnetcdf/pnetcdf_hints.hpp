#pragma once

#include <optional>
#include <string>

#include "daemon/storage/format/format.hpp"
#include "daemon/storage/pnetcdf/pnetcdf_batch.hpp"

namespace sluice::internal::daemon::pnetcdf {

/// Enforces the few hints of Sluice's that must override the user's. PNETCDF_HINTS overrides a call's own
/// hints, and is read when a file is opened and when its definitions end. So these hints are appended to that
/// variable for as long as this object exists.
class FinalHints {
 public:
  enum class File : std::uint8_t { created, existing };

  FinalHints(File file, DataMode mode);
  FinalHints(const FinalHints&) = delete;
  FinalHints& operator=(const FinalHints&) = delete;
  ~FinalHints();

  /// Returns `others`, followed by these hints.
  [[nodiscard]] std::vector<Hint> appended_to(std::vector<Hint> others) const;

 private:
  std::vector<Hint> hints_;
  std::optional<std::string> users_variable_;
};

/// Whether the user's hints, or PNETCDF_HINTS, may ask for some backs to write on behalf of others.
bool may_aggregate(const std::vector<Hint>& users);

}  // namespace sluice::internal::daemon::pnetcdf
