// The JSON Schema for editors has exactly the keys that the parser takes.
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "config/parser/keys.hpp"
#include "tests/unit/checks.hpp"

using namespace sluice::internal;

namespace {

using nlohmann::json;
using sluice::internal::config::Key;

void compare(const json& root, const json& own, const Key& key, const std::string& path) {
  if (own.contains("$ref"))
    return compare(root, root.at(json::json_pointer(own["$ref"].get<std::string>().substr(1))), key, path);
  if (key.admit_request) key.admit_request(path);
  if (key.item)
    return compare(root, (own.contains("anyOf") ? own["anyOf"][0] : own).at("items"), key.item(), path);
  if (key.named) return compare(root, own.at("additionalProperties"), key.named("a"), path + ".a");
  std::set<std::string> parsed;
  std::set<std::string> described;
  for (const Key& each : key.keys) parsed.insert(each.name);
  const json properties = own.value("properties", json::object());
  for (const auto& entry : properties.items()) described.insert(entry.key());
  INFO(path);
  REQUIRE(described == parsed);
  for (const Key& each : key.keys) compare(root, properties.at(each.name), each, cat(path, '.', each.name));
}

}  // namespace

TEST_CASE("the JSON Schema has the parser's keys") {
  const json schema = json::parse(std::ifstream(SLUICE_SCHEMA));
  sluice::internal::config::Settings settings;
  compare(schema, schema, sluice::internal::config::keys_of(settings), "");
}
