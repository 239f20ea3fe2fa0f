#include "client/api/hints.hpp"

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

FileOverrides parse_collection_hints(const std::vector<Hint>& hints) {
  FileOverrides parsed;
  for_each_hint(hints, [&](const std::string& key, const std::string& value) { parsed.set(key, value); });
  return parsed;
}

}  // namespace sluice::client
