#pragma once

#include "config/parser/settings.hpp"

namespace sluice::internal::config {

/// Where settings come from: a YAML text, if any, and then the `--set KEY=VALUE` flags.
struct Sources {
  std::string file_name;
  std::string yaml;
  std::vector<std::string> assignments;
  struct Included {
    std::string path;
    std::string yaml;
  };
  std::vector<Included> included{};  ///< Every file that `include` names, so that `load` reads none.

  /// `file_name` may be empty.
  static Sources read(const std::string& file_name, std::vector<std::string> assignments);
};

/// Throws an Error that starts with the file and the line, or the flag.
Settings load(const Sources& sources);

}  // namespace sluice::internal::config
