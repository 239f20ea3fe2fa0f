#include "config/parser/keys.hpp"

#include <algorithm>

#include "config/parser/groups.hpp"
#include "config/parser/key_advice.hpp"
#include "config/parser/shell_words.hpp"
#include "config/parser/streams.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"
#include "protocol/model/schema_rules.hpp"

namespace sluice::internal::config {
namespace {

/// MPI's limits on an info object, in the smaller of the common libraries.
constexpr std::size_t longest_hint_key = 254;
constexpr std::size_t longest_hint_value = 1023;

std::optional<std::int32_t> parse_ranks(std::string_view text) {
  if (lowercase(text) == "auto") return std::nullopt;
  return static_cast<std::int32_t>(parse_integer(text, 1, 1 << 20));
}

Key services_section(std::vector<ServiceSettings>& services) {
  const auto service = [&services](const std::string& name) {
    check_name("service", name);
    const auto index = std::ranges::find(services, name, &ServiceSettings::name) - services.begin();
    if (index == limits::services) throw Error(Code::limit, "too many services: the limit is ", index);
    ServiceSettings& own =
        index == std::ssize(services) ? services.emplace_back(ServiceSettings{name}) : services[index];
    return section(name, {value("ranks", own.ranks, parse_ranks),
                          value("backs_per_node", own.rank_counts.backs_per_node, parse_ranks),
                          value("crew_size", own.rank_counts.crew_size, parse_ranks)});
  };
  return {.name = "services", .named = service};
}

std::string parse_level(std::string_view text) {
  const std::vector<std::string> levels{"trace", "debug", "info", "warning", "error", "critical", "off"};
  return lowercase(text) == "warn" ? "warning" : levels[parse_choice(text, levels)];
}

Key collections_section(std::vector<CollectionOverrides>& collections) {
  const auto collection = [&collections](const std::string& name) {
    check_name("collection", name);
    const auto index =
        std::ranges::find(collections, name, &CollectionOverrides::collection) - collections.begin();
    if (index == 8 * limits::collections)
      throw Error(Code::limit, "too many collections: the limit is ", index);
    if (index == std::ssize(collections)) collections.push_back({name, {}});
    return file_section(name, collections[index].overrides);
  };
  return {.name = "collections", .named = collection};
}

Key server_section(ServerSettings& server, Duration& timeout) {
  const auto parse_memory = [](std::string_view text) { return parse_cap(text, limits::least_memory_bytes); };
  const auto parse_cache = [](std::string_view text) { return parse_cap(text, 0); };
  const auto parse_sharing = [](std::string_view text) {
    return static_cast<Sharing>(parse_choice(text, {"exchange", "node"}));
  };
  const auto parse_connect = [](std::string_view text) {
    return static_cast<Connect>(parse_choice(text, {"port", "world"}));
  };
  const auto parse_poll = [](std::string_view text) {
    const Duration interval = parse_interval(text);
    if (interval > std::chrono::seconds(1))
      throw Error(Code::invalid, quote(text), " is over the limit of 1 s");
    return interval;
  };
  const auto parse_contact = [](std::string_view text) { return parse_text(expand_path(text, false)); };
  const auto parse_listen = [](std::string_view text) {
    return lowercase(trim(text)) == "local" ? "local" : parse_text(text);
  };
  return section(
      "server",
      {value("contact", server.contact, parse_contact), value("listen", server.listen, parse_listen),
       value("connect", server.connect, parse_connect),
       value("backs_per_node", server.rank_counts.backs_per_node, parse_ranks),
       value("crew_size", server.rank_counts.crew_size, parse_ranks),
       value("memory", server.memory_bytes, parse_memory), value("timeout", timeout, parse_interval),
       section("poll", {value("control", server.poll_control, parse_poll),
                        value("idle", server.poll_idle, parse_poll)}),
       section("input", {value("cache", server.cache_bytes, parse_cache),
                         value("sharing", server.sharing, parse_sharing)}),
       services_section(server.services)});
}

}  // namespace

Key section(std::string name, std::vector<Key> keys) {
  return {.name = std::move(name), .keys = std::move(keys)};
}

std::string parse_text(std::string_view text) {
  if (text.empty() || text.find('\0') != std::string_view::npos)
    throw Error(Code::invalid, "it needs some text");
  if (std::ssize(text) > limits::path_bytes)
    throw Error(Code::limit, "it is over ", limits::path_bytes, " bytes long");
  return std::string(text);
}

std::vector<std::string> split_names(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return letter == ',' || letter == ';'; }, ' ');
  return split_words(with_plain_spaces(text));
}

std::vector<Key> encoding_keys(Encoding& encoding) {
  std::vector<Key> keys;
  for (const std::string& key : Encoding::keys())
    keys.push_back({key, [&encoding, key](std::string_view text) { encoding.set(key, text); }});
  return keys;
}

Key file_section(std::string name, FileOverrides& overrides) {
  std::vector<Key> keys;
  for (const std::string& key : FileOverrides::keys()) {
    keys.push_back({key, [&overrides, key](std::string_view text) { overrides.set(key, text); }});
  }
  const auto hint = [&overrides](const std::string& key) {
    return Key{key, [&overrides, key](std::string_view text) {
                 if (key.empty() || key.size() > longest_hint_key || text.size() > longest_hint_value) {
                   throw Error(Code::limit, "MPI allows hints of 1 to ", longest_hint_key,
                               " bytes with values of up to ", longest_hint_value);
                 }
                 overrides.hints.push_back({key, parse_text(text)});
               }};
  };
  keys.push_back({.name = "hints", .named = hint});
  const auto variable = [&overrides](const std::string& key) {
    check_name("variable", key);
    return section(key, encoding_keys(overrides.variables.emplace_back(VariableEncoding{key}).encoding));
  };
  keys.push_back({.name = "variables", .named = variable});
  return section(std::move(name), std::move(keys));
}

Key Key::child(const std::string& child_name) const {
  if (named) return named(child_name);
  const auto found = std::ranges::find(keys, child_name, &Key::name);
  if (found != keys.end()) return *found;
  std::vector<std::string> names;
  for (const Key& key : keys) {
    // A key at the wrong depth is a slip of indentation, which no spelling would mend.
    if (std::ranges::find(key.keys, child_name, &Key::name) != key.keys.end()) {
      throw Error(Code::invalid, "unknown key here; did you mean ", quote(key.name + '.' + child_name), '?');
    }
    names.push_back(key.name);
  }
  throw Error(Code::invalid, "unknown key", advise_on_key(child_name, names));
}

Key keys_of(Settings& settings) {
  const auto parse_buffer = [](std::string_view text) { return parse_cap(text, limits::least_buffer_bytes); };
  Key files = file_section("files", settings.rules.files);
  std::erase_if(files.keys, [](const Key& key) { return key.name == "group"; });
  return section("", {server_section(settings.server, settings.client.timeout),
                      section("client", {value("buffer", settings.client.buffer_bytes, parse_buffer),
                                         value("transport", settings.client.transport, parse_transport)}),
                      std::move(files), collections_section(settings.rules.collections),
                      groups_section(settings.rules.groups),
                      section("log", {value("level", settings.log_level, parse_level)}),
                      streams_section(settings.streams)});
}

}  // namespace sluice::internal::config
