#include "config/parser/json_schema.hpp"

#include <cctype>
#include <nlohmann/json.hpp>

#include "config/parser/keys.hpp"

namespace sluice::internal::config {

namespace {

using Json = nlohmann::ordered_json;

/// A pattern for these words in any letter case. JSON Schema has no flag for that.
std::string pattern_for(const std::vector<std::string>& words) {
  std::string pattern;
  for (const unsigned char letter : join(words, "|")) {
    pattern += std::isalpha(letter) != 0 ? cat('[', static_cast<char>(std::toupper(letter)), letter, ']')
                                         : cat(letter);
  }
  return cat("^(", pattern, ")$");
}

Json schema_of(const Key& key) {
  if (key.on_enter) key.on_enter(key.name);
  Json schema{{"description", key.help.meaning}};
  if (key.item) {  // A list of one entry needs no brackets.
    const Json item = schema_of(key.item());
    schema["anyOf"] = {{{"type", "array"}, {"items", item}}, item};
    return schema;
  }
  if (!key.help.choices.empty()) {
    schema["anyOf"] = {{{"enum", key.help.choices}},
                       {{"type", "string"}, {"pattern", pattern_for(key.help.choices)}}};
    return schema;
  }

  const bool is_section = key.named || !key.keys.empty();
  Json& types = schema["type"] =
      key.set || key.set_all ? Json{"string", "number", "boolean"} : Json::array({"null"});
  if (key.set_all) types.push_back("array");
  if (is_section) types.push_back("object");
  if (!key.help.example.empty()) schema["examples"] = Json::array({key.help.example});
  if (is_section) schema["additionalProperties"] = key.named ? schema_of(key.named("name")) : Json(false);
  for (const Key& child : key.keys) {
    schema["properties"][child.name] = schema_of(child);
    if (child.help.is_required) schema["required"].push_back(child.name);
  }
  return schema;
}

}  // namespace

std::string json_schema() {
  Settings settings;
  Json schema{{"$schema", "https://json-schema.org/draft/2020-12/schema"},
              {"title", "Sluice's configuration"}};
  schema.update(schema_of(keys_of(settings)));
  return schema.dump(2) + '\n';
}

}  // namespace sluice::internal::config
