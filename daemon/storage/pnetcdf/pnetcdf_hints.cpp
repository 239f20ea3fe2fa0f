#include "daemon/storage/pnetcdf/pnetcdf_hints.hpp"

#include <algorithm>
#include <cstdlib>

namespace sluice::internal::daemon::pnetcdf {
namespace {

constexpr const char* variable = "PNETCDF_HINTS";

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe): giving a variable that exists a new value frees and moves nothing.
FinalHints::FinalHints(File file, DataMode mode) {
  hints_ = {
      // Values must stay as they are. In collective mode, PnetCDF uses in place only those whose swap is
      // skipped.
      {"nc_in_place_swap", mode == DataMode::collective ? "enable" : "disable"},
      // Files are renamed while they are open, so every back must open its file at once. The default driver
      // of PnetCDF 1.15 opens it by name at the first write, and ROMIO can be told to do the same.
      {"nc_driver", "mpiio"},
      {"romio_no_indep_rw", "false"},
      // What is acknowledged must be in this file, and not in another beside it.
      {"nc_burst_buf", "disable"},
      {"pnetcdf_subfiling", "disable"},
  };
  if (file == File::existing) {
    // To realign the data, PnetCDF would move it in place, and a crash meanwhile would lose it.
    for (const char* part : {"header", "var", "record"})
      hints_.push_back({cat("nc_", part, "_align_size"), "4"});
  }
  const char* const found = std::getenv(variable);
  if (found == nullptr) return;
  std::string text = users_variable_.emplace(found);
  for (const auto& [key, value] : hints_) text += cat(';', key, '=', value);
  setenv(variable, text.c_str(), 1);
}

FinalHints::~FinalHints() {
  if (users_variable_) setenv(variable, users_variable_->c_str(), 1);
}

bool may_aggregate(const std::vector<Hint>& users) {
  return std::getenv(variable) != nullptr || std::ranges::any_of(users, [](const Hint& hint) {
           const auto& [key, value] = hint;
           return key.starts_with("romio_cb_") || key == "nc_num_aggrs_per_node";
         });
}
// NOLINTEND(concurrency-mt-unsafe)

std::vector<Hint> FinalHints::appended_to(std::vector<Hint> others) const {
  others.insert(others.end(), hints_.begin(), hints_.end());
  return others;
}

}  // namespace sluice::internal::daemon::pnetcdf
