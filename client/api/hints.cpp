#include "client/api/hints.hpp"

#include <algorithm>

#include "protocol/limits.hpp"
#include "protocol/units.hpp"

namespace sluice::client {
namespace {

template <class Setter>
void for_each_hint(const std::vector<Hint>& hints, const Setter& set) {
  for (const Hint& hint : hints) {
    if (const auto failure = attempt([&] { set(hint.key, hint.value); })) {
      throw Error(failure->code, "hint ", quote(hint.key), ": ", failure->message);
    }
  }
}

void require_among(const std::string& key, const std::vector<std::string>& keys) {
  if (std::ranges::count(keys, key) == 0) throw Error(Code::invalid, "unknown key", suggest(key, keys));
}

Scope parse_scope(std::string_view text) {
  return static_cast<Scope>(parse_choice(text, {"context", "rank"}));
}

}  // namespace

ConnectHints parse_connect_hints(const std::vector<Hint>& hints) {
  ConnectHints parsed;
  for_each_hint(hints, [&](const std::string& key, const std::string& value) {
    if (key == "contact") {
      parsed.contact = value;
    } else if (key == "wait_for") {
      parsed.wait_for = parse_duration(value);
    } else if (key == "timeout") {
      parsed.timeout = parse_interval(value);
    } else if (key == "buffer") {
      parsed.buffer_bytes = parse_cap(value, limits::least_buffer_bytes);
    } else if (key == "transport") {
      parsed.transport = parse_transport(value);
    } else {
      throw Error(Code::invalid, "unknown key",
                  suggest(key, {"contact", "wait_for", "timeout", "buffer", "transport"}));
    }
  });
  return parsed;
}

CollectionHints parse_collection_hints(const std::vector<Hint>& hints) {
  CollectionHints parsed;
  std::vector<std::string> keys = FileOverrides::keys();
  keys.emplace_back("scope");
  for_each_hint(hints, [&](const std::string& key, const std::string& value) {
    require_among(key, keys);
    if (key == "scope") {
      parsed.scope = parse_scope(value);
    } else {
      parsed.file.set(key, value);
    }
  });
  return parsed;
}

ReadOptions parse_read_hints(const std::vector<Hint>& hints, std::optional<Type> type) {
  ReadOptions parsed{.decoding = {type.value_or(Type::f32)}};
  std::vector<std::string> keys{"wait_for", "refresh", "scope"};
  if (type) keys.insert(keys.end(), {"dims", "unpack", "missing"});
  for_each_hint(hints, [&](const std::string& key, const std::string& value) {
    require_among(key, keys);
    if (key == "wait_for") parsed.wait_for = parse_duration(value);
    if (key == "refresh") parsed.refresh = parse_flag(value);
    if (key == "scope") parsed.scope = parse_scope(value);
    if (key == "dims") parsed.dimensions = split_words(value);
    if (key == "unpack") parsed.decoding.unpacks = parse_flag(value);
    if (key == "missing") parsed.decoding.missing = parse_value(value, parsed.decoding.type);
  });
  return parsed;
}

}  // namespace sluice::client
