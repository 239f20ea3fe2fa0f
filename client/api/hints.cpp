#include "client/api/hints.hpp"

#include <algorithm>

#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"
#include "protocol/model/hint_keys.hpp"

namespace sluice::internal::client {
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
    require_among(key, hint_keys::connect());
    if (key == "contact") parsed.contact = value;
    if (key == "wait_for") parsed.wait_for = parse_duration(value);
    if (key == "timeout") parsed.timeout = parse_interval(value);
    if (key == "service") parsed.service = value;
    if (key == "buffer") parsed.buffer_bytes = parse_cap(value, limits::least_buffer_bytes);
    if (key == "transport") parsed.transport = parse_transport(value);
  });
  return parsed;
}

CollectionHints parse_collection_hints(const std::vector<Hint>& hints) {
  CollectionHints parsed;
  const hint_keys::Keys keys = hint_keys::collection();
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

Encoding parse_variable_hints(const std::vector<Hint>& hints) {
  Encoding encoding;
  for_each_hint(hints, [&](const std::string& key, const std::string& value) { encoding.set(key, value); });
  return encoding;
}

Duration parse_lookup_hints(const std::vector<Hint>& hints) {
  Duration wait_for{};
  for_each_hint(hints, [&](const std::string& key, const std::string& value) {
    require_among(key, hint_keys::lookup());
    wait_for = parse_duration(value);
  });
  return wait_for;
}

ReadOptions parse_read_hints(const std::vector<Hint>& hints, std::optional<Type> type) {
  ReadOptions parsed{.decoding = {type.value_or(Type::f32)}};
  const hint_keys::Keys keys = type ? hint_keys::prefetch() : hint_keys::inquire();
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

}  // namespace sluice::internal::client
