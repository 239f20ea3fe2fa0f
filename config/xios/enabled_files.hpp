#pragma once

#include "config/xios/definitions.hpp"

namespace sluice::internal::xios {

/// A file that a context reads or writes, or one of a time series' files.
struct EnabledFile {
  const Element* element = nullptr;
  std::string name;  ///< Without the dates of a split, and without ".nc".
  std::optional<TimeSpan> split{};
  std::vector<const Element*> fields{};
  bool is_series = false;

  [[nodiscard]] bool is_input() const { return element->text("mode") == "read"; }
};

/// The files that are enabled and have an enabled field.
std::vector<EnabledFile> enabled_files(Definitions& definitions);
/// Whether an enabled file lists the field. This follows no references.
bool is_in_enabled_file(const Element& field);

}  // namespace sluice::internal::xios
