#include "config/parser/keys.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "config/parser/field_keys.hpp"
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

std::vector<Key> rank_count_keys(RankCounts& counts) {
  return {value("backs_per_node", counts.backs_per_node, parse_ranks,
                {"How many of a node's daemon ranks write and read files.", "3"}),
          value("crew_size", counts.crew_size, parse_ranks, {"The most backs that share one file.", "3"})};
}

Key services_section(std::vector<ServiceSettings>& services) {
  const auto service = [&services](const std::string& name) {
    check_name("service", name);
    const auto index = std::ranges::find(services, name, &ServiceSettings::name) - services.begin();
    if (index == limits::services) throw Error(Code::limit, "too many services: the limit is ", index);
    ServiceSettings& own =
        index == std::ssize(services) ? services.emplace_back(ServiceSettings{name}) : services[index];
    std::vector<Key> keys = rank_count_keys(own.rank_counts);
    keys.insert(keys.begin(), value("ranks", own.ranks, parse_ranks, {"How many daemon ranks it has.", "3"}));
    return section(name, "A service.", std::move(keys));
  };
  return {.name = "services", .help = {"Named sets of fronts and backs."}, .named = service};
}

Key level_key(std::string& level) {
  const std::vector<std::string> levels{"trace", "debug", "info", "warning", "error", "critical", "off"};
  const auto parse = [levels](std::string_view text) {
    return lowercase(text) == "warn" ? "warning" : levels[parse_choice(text, levels)];
  };
  Key key = value("level", level, parse, {"The least severe messages that are shown.", "debug", levels});
  key.help.choices.emplace_back("warn");
  return key;
}

/// Describes the keys that FileOverrides::set and Encoding::set parse, which are a program's hints too.
Key::Help file_help(const std::string& key) {
  static const auto& all = *new std::map<std::string, Key::Help>{
      {"format",
       {"The file format.",
        "cdf2",
        {"cdf1", "cdf2", "cdf5", "netcdf4", "cdf-1", "cdf-2", "cdf-5", "netcdf-4"}}},
      {"existing",
       {"What happens to a file that is there already.", "append", {"refuse", "overwrite", "append"}}},
      {"sync", {"Whether a ticket waits until the frame would survive a power cut.", "true"}},
      {"compression",
       {"The compression of NetCDF-4.", "zstd", {"none", "deflate", "zstd", "zlib", "gzip", "zstandard"}}},
      {"compression_level",
       {"From 1 to 22. By default 1 for deflate, which stops at 9, and 3 for zstd.", "5"}},
      {"significant_digits", {"How many decimal digits of floats NetCDF-4 keeps: 1 to 15, or all.", "4"}},
      {"group", {"The group whose members share each file.", "ensemble"}},
  };
  return all.at(key);
}

Key collections_section(std::vector<CollectionOverrides>& collections) {
  const auto collection = [&collections](const std::string& name) {
    check_name("collection", name);
    const auto index =
        std::ranges::find(collections, name, &CollectionOverrides::collection) - collections.begin();
    if (index == 8 * limits::collections)
      throw Error(Code::limit, "too many collections: the limit is ", index);
    if (index == std::ssize(collections)) collections.push_back({name, {}});
    return file_section(name, "A collection.", collections[index].overrides);
  };
  return {.name = "collections",
          .help = {"File settings by collection. They override `files` and the program's hints."},
          .named = collection};
}

Key server_section(ServerSettings& server, Duration& timeout) {
  const auto parse_memory = [](std::string_view text) { return parse_cap(text, limits::least_memory_bytes); };
  const auto parse_cache = [](std::string_view text) { return parse_cap(text, 0); };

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
  std::vector<Key> keys{
      value("contact", server.contact, parse_contact,
            {"The file in which the daemon publishes its address and token.", "run/sluice.contact"}),
      value("listen", server.listen, parse_listen,
            {"local, or the interface or address for clients on other hosts.", "ib0"}),
      choice("connect", server.connect, {"port", "world"},
             "How clients join the daemon. world is for an MPI without ports."),
      value("memory", server.memory_bytes, parse_memory,
            {"The cap on each daemon rank's buffers and tables.", "4 GiB"}),
      value("timeout", timeout, parse_interval, {"The longest wait without progress.", "20 min"}),
      section("poll", "How often a daemon rank looks for work.",
              {value("control", server.poll_control, parse_poll,
                     {"The time between looks for new and dead clients.", "50 ms"}),
               value("idle", server.poll_idle, parse_poll,
                     {"The longest sleep while MPI messages are likely.", "2 ms"})}),
      section(
          "input", "How files are read.",
          {value("cache", server.cache_bytes, parse_cache, {"The size of each back's cache.", "256 MiB"}),
           choice("sharing", server.sharing, {"exchange", "node"}, "How the daemon's nodes share a read.")}),
      value("spare", server.spare_ranks,
            [](std::string_view text) { return static_cast<std::int32_t>(parse_integer(text, 0, 1 << 20)); },
            {"How many ranks are in no service at the start.", "3"}),
      services_section(server.services)};
  std::ranges::move(rank_count_keys(server.rank_counts), std::inserter(keys, keys.begin() + 3));
  return section("server", "The daemon.", std::move(keys));
}

}  // namespace

Key section(std::string name, std::string meaning, std::vector<Key> keys) {
  return {.name = std::move(name), .help = {std::move(meaning)}, .keys = std::move(keys)};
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
    keys.push_back(
        {key, file_help(key), [&encoding, key](std::string_view text) { encoding.set(key, text); }});
  return keys;
}

Key file_section(std::string name, std::string meaning, FileOverrides& overrides) {
  std::vector<Key> keys;
  for (const std::string& key : FileOverrides::keys()) {
    keys.push_back(
        {key, file_help(key), [&overrides, key](std::string_view text) { overrides.set(key, text); }});
  }
  const auto hint = [&overrides](const std::string& key) {
    return Key{key, {"A hint.", "8"}, [&overrides, key](std::string_view text) {
                 if (key.empty() || key.size() > longest_hint_key || text.size() > longest_hint_value) {
                   throw Error(Code::limit, "MPI allows hints of 1 to ", longest_hint_key,
                               " bytes with values of up to ", longest_hint_value);
                 }
                 overrides.hints.push_back({key, parse_text(text)});
               }};
  };
  keys.push_back({.name = "hints", .help = {"Hints for MPI-IO and PnetCDF."}, .named = hint});
  const auto variable = [&overrides](const std::string& key) {
    check_name("variable", key);
    return section(key, "A variable.",
                   encoding_keys(overrides.variables.emplace_back(VariableEncoding{key}).encoding));
  };
  keys.push_back({.name = "variables",
                  .help = {"How NetCDF-4 stores single variables, by their names."},
                  .named = variable});
  return section(std::move(name), std::move(meaning), std::move(keys));
}

Key located(std::string name, Located& target, Key::Help help) {
  Key key = value(std::move(name), target.text, parse_text, std::move(help));
  key.located = [&target]() -> Located& { return target; };
  return key;
}

Key numbers(std::string name, Key::Help help, std::function<void(std::vector<double>)> set) {
  const auto parse = [set = std::move(set)](const std::vector<Key::Scalar>& scalars) {
    std::vector<double> values;
    for (const Key::Scalar& scalar : scalars) {
      // Without brackets, "1, 2" is a list. In a list, "1,5" could be a decimal comma.
      for (const std::string& word :
           scalars.size() == 1 ? split_names(scalar.text) : std::vector{scalar.text}) {
        if (!std::isfinite(values.emplace_back(parse_number(word))))
          throw Error(Code::invalid, "it cannot be ", quote(word));
      }
    }
    set(std::move(values));
  };
  return {.name = std::move(name), .help = std::move(help), .set_all = parse};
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
  Key files = file_section("files", "How files are written.", settings.rules.files);
  std::erase_if(files.keys, [](const Key& key) { return key.name == "group"; });
  Key client = section("client", "Defaults for the clients.",
                       {value("buffer", settings.client.buffer_bytes, parse_buffer,
                              {"The cap on each rank's staging buffer.", "2 GiB"}),
                        value("transport", settings.client.transport, parse_transport,
                              {"How data reaches a front.", "push", transport_names()})});
  return section("", "Every key is optional. `sluice check` has the last word.",
                 {server_section(settings.server, settings.client.timeout),
                  std::move(client),
                  std::move(files),
                  collections_section(settings.rules.collections),
                  groups_section(settings.rules.groups),
                  section("log", "The daemon's log.", {level_key(settings.log_level)}),
                  streams_section(settings.streams),
                  derived_section(settings.fields.derived),
                  grids_section(settings.fields.grids),
                  inputs_section(settings.fields.inputs),
                  // The reader merges these files before it applies any key.
                  {.name = "include",
                   .help = {"Other files to merge, relative to this one."},
                   .set_all = [](const auto&) {}}});
}

}  // namespace sluice::internal::config
