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
/// Whether a file's field is enabled, and within the file's output level.
bool is_enabled_in(const Element& file, const Element& field);
/// Whether an enabled file lists the field. This follows no references.
bool is_in_enabled_file(const Element& field);

/// The run and `sluice check` share these two rules. Throws if two fields would be written under one name.
void require_distinct_names(const EnabledFile& file);
/// Throws if a field has a grid_ref, and also names a domain, an axis or a scalar.
void require_one_grid(const Element& field);

}  // namespace sluice::internal::xios
