#include "config/parser/shell_words.hpp"

#include <pwd.h>

#include <algorithm>
#include <cstdlib>

#include "protocol/base/error.hpp"

namespace sluice::internal::config {
namespace {

constexpr std::string_view name_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

std::string value_of(std::string_view name) {
  const char* value = std::getenv(std::string(name).c_str());  // NOLINT(concurrency-mt-unsafe)
  if (value != nullptr && *value != '\0') return value;
  throw Error(Code::invalid, "the environment variable ", quote(name),
              " is not set where the configuration is read; export it, or write '$$' for a dollar sign");
}

std::string home_of(std::string_view user) {
  if (user.empty()) return value_of("HOME");
  const passwd* entry = getpwnam(std::string(user).c_str());  // NOLINT(concurrency-mt-unsafe)
  if (entry != nullptr) return entry->pw_dir;
  throw Error(Code::invalid, "there is no user ", quote(user),
              "; write './~' for a name that starts with '~'");
}

}  // namespace

std::string expand_path(std::string_view path, bool is_template) {
  std::string result;
  const auto insert = [&](const std::string& text) {
    for (const char letter : text)
      result.append(is_template && (letter == '{' || letter == '}') ? 2 : 1, letter);
  };
  if (path.starts_with('~')) {
    const std::size_t end = std::min(path.find('/'), path.size());
    insert(home_of(path.substr(1, end - 1)));
    path.remove_prefix(end);
  }
  for (std::size_t dollar = 0; (dollar = path.find('$')) != std::string_view::npos;) {
    result += path.substr(0, dollar);
    path.remove_prefix(dollar + 1);
    const bool has_braces = path.starts_with('{');
    const std::string_view rest = path.substr(has_braces ? 1 : 0);
    const std::string_view name = rest.substr(0, rest.find_first_not_of(name_letters));
    if (path.starts_with('(') ||
        (has_braces && (name.empty() || !rest.substr(name.size()).starts_with('}')))) {
      throw Error(Code::invalid,
                  "of a shell's words, only $NAME, ${NAME} and ~ are understood; write '$$' for a "
                  "dollar sign");
    }
    name.empty() ? void(result += '$') : insert(value_of(name));
    path.remove_prefix(path.starts_with('$') ? 1 : name.size() + (has_braces ? 2 : 0));
  }
  return result.append(path);
}

}  // namespace sluice::internal::config
