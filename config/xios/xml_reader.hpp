#pragma once

#include <functional>
#include <memory>

#include "config/xios/definitions.hpp"

namespace sluice::internal::xios {

/// The contexts of an iodef.xml, in its order.
using Contexts = std::vector<std::unique_ptr<Definitions>>;
/// Gives the text of a file. It throws if there is none.
using FileLoader = std::function<std::string(const std::string& path)>;

/// Reads a file and those that it includes. An error starts with the file, the line and the element.
Contexts read_xml(const std::string& path, const FileLoader& load);

}  // namespace sluice::internal::xios
