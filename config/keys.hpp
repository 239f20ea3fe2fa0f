#pragma once

#include <functional>

#include "config/settings.hpp"

namespace sluice::config {

/// One key of the configuration: either a value, or a section of further keys.
struct Key {
  std::string name;
  std::function<void(std::string_view)> set{};     ///< A value's. It throws Error.
  std::vector<Key> keys{};                         ///< A section's.
  std::function<Key(const std::string&)> named{};  ///< A section's, if the user chooses its keys.

  /// Throws, with the nearest valid name, if this section has no such key.
  [[nodiscard]] Key child(const std::string& child_name) const;
};

/// The whole tree of keys. Setting one changes `settings`.
Key keys_of(Settings& settings);

}  // namespace sluice::config
