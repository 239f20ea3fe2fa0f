#pragma once

#include <cstdint>
#include <string>

#include "protocol/text/text.hpp"

namespace sluice::internal {

/// A value in the YAML, with its line and column.
struct Located {
  std::string text{};
  std::string source{};   ///< The file, or the flag.
  std::int32_t line = 0;  ///< Both count from 1. They are zero in a flag.
  std::int32_t column = 0;
  std::string key{};

  [[nodiscard]] bool empty() const { return text.empty(); }
  /// As in "io.yaml:3:18: derived.wind.expr", to start a message about the character at `offset`.
  [[nodiscard]] std::string place(std::size_t offset = 0) const {
    return cat(source, line > 0 ? cat(':', line, ':', column + offset) : "", ": ", key);
  }
};

}  // namespace sluice::internal
