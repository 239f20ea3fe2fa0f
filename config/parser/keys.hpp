#pragma once

#include <functional>

#include "config/parser/settings.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal::config {

/// One key of the configuration. It takes a value, a section of further keys or a list, and some take more
/// than one of those. Its functions throw Error.
struct Key {
  /// A value as the YAML has it.
  struct Scalar {
    std::string text;
    bool is_quoted = false;
  };

  /// What the JSON Schema says about the key.
  struct Help {
    std::string meaning;
    std::string example{};               ///< A value other than the default. The tests parse it.
    std::vector<std::string> choices{};  ///< All the words that it takes, if they are few.
    bool is_required = false;
  };

  std::string name;
  Help help{};
  std::function<void(std::string_view)> set{};     ///< A value's.
  std::vector<Key> keys{};                         ///< A section's.
  std::function<Key(const std::string&)> named{};  ///< A section's, if the user chooses its keys.
  std::function<Key()> item{};                     ///< A list's: adds an entry. Its brackets may be left out.
  std::function<void(const std::vector<Scalar>&)> set_all{};  ///< Takes a value, or a list of them at once.
  /// Comes first, with where the key stands, as in "io.yaml:3: streams.daily".
  std::function<void(const std::string&)> on_enter{};
  std::function<Located&()> located{};  ///< Where the value's line and column are to be kept.

  /// Throws, with the nearest valid name, if this section has no such key.
  [[nodiscard]] Key child(const std::string& child_name) const;
};

template <class T, class Parser>
Key value(std::string name, T& target, const Parser& parse, Key::Help help) {
  return {std::move(name), std::move(help),
          [&target, parse](std::string_view text) { target = parse(text); }};
}
/// A key that takes one of a few words. They are in the order of the enumeration `T`.
template <class T>
Key choice(std::string name, T& target, const std::vector<std::string>& words, std::string meaning) {
  return value(std::move(name), target,
               [words](std::string_view text) { return static_cast<T>(parse_choice(text, words)); },
               {std::move(meaning), words.back(), words});
}

/// A key that takes a name, or an expression, and remembers where it stands.
Key located(std::string name, Located& target, Key::Help help);
/// A key that takes a list of numbers.
Key numbers(std::string name, Key::Help help, std::function<void(std::vector<double>)> set);
Key section(std::string name, std::string meaning, std::vector<Key> keys);
/// The keys of `files`. `overrides` must stay where it is for as long as they are used.
Key file_section(std::string name, std::string meaning, FileOverrides& overrides);
std::vector<Key> encoding_keys(Encoding& encoding);
std::string parse_text(std::string_view text);
/// The names in a list that is written without brackets, as in "T, U" or "T U".
std::vector<std::string> split_names(std::string text);

/// The whole tree of keys. Setting one changes `settings`.
Key keys_of(Settings& settings);

}  // namespace sluice::internal::config
