#pragma once

#include <vector>

#include "protocol/time/calendar.hpp"

namespace sluice::protocol {

/// A stream's path, as in "out/{context}_{start:%Y-%m}.nc". What is put in for a name stays text.
class PathTemplate {
 public:
  struct Names {
    std::string context;
    std::string stream;
    std::string field{};
  };

  /// Throws unless it is well formed.
  explicit PathTemplate(std::string_view text);

  [[nodiscard]] bool has(std::string_view placeholder) const;
  [[nodiscard]] std::string expand(const Names& names, Calendar calendar, Instant start, Instant end) const;

 private:
  struct Part {
    std::string placeholder;  ///< Empty for plain text.
    std::string text;         ///< Or the format of a date.
  };

  std::vector<Part> parts_;
};

}  // namespace sluice::protocol
