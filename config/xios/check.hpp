#pragma once

#include <string>
#include <vector>

namespace sluice::internal::xios {

/// What can be told about an iodef.xml without its model.
struct CheckReport {
  std::vector<std::string> errors;
  std::string summary;  ///< Each context's files, and what is left for the model to define.
};

/// Includes are relative to the file's folder, since that is where the model runs. Throws if the XML cannot
/// be read.
CheckReport check_xml(const std::string& path);

}  // namespace sluice::internal::xios
