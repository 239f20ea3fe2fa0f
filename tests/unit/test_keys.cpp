// Each YAML key is declared once. These tests hold the manual and `sluice check` to those declarations.
#include <fstream>
#include <set>

#include "config/parser/keys.hpp"
#include "config/parser/load.hpp"
#include "tests/unit/checks.hpp"

namespace sluice::internal::config {
namespace {

using Path = std::vector<std::string>;

/// Calls `visit` for every key. A key that the user names is called NAME, and an entry of a list is called
/// "-".
void walk(const Key& key, Path path, const std::function<void(const Key&, const Path&)>& visit) {
  if (key.on_enter) key.on_enter(join(path, "."));
  if (!path.empty()) visit(key, path);
  path.emplace_back();
  if (key.item || key.named) {
    path.back() = key.item ? "-" : "NAME";
    walk(key.item ? key.item() : key.named("NAME"), path, visit);
  }
  for (const Key& child : key.keys) {
    path.back() = child.name;
    walk(child, path, visit);
  }
}

void walk_all(const std::function<void(const Key&, const Path&)>& visit) {
  Settings settings;
  walk(keys_of(settings), {}, visit);
}

/// The first cells of the manual's tables of keys, split at their dots.
std::set<std::string> names_in_manual() {
  std::set<std::string> names;
  for (const char* page :
       {"configuration.md", "streams.md", "groups.md", "derived.md", "regridding.md", "forcing.md"}) {
    std::ifstream file(cat(SLUICE_DOCS, '/', page));
    bool is_in_table = false;
    for (std::string line; std::getline(file, line);) {
      is_in_table = line.starts_with("| Key ") || (is_in_table && line.starts_with('|'));
      if (!is_in_table || !line.starts_with("| `")) continue;
      std::string cell = line.substr(2, line.find(" |") - 2);
      std::ranges::replace_if(
          cell, [](char letter) { return letter == '`' || letter == '.' || letter == ','; }, ' ');
      for (const std::string& name : split_words(cell)) names.insert(name);
    }
  }
  return names;
}

constexpr std::string_view usual_levels = "along: lev, values: 1";

/// Settings with which every key has an effect.
Sources base_for(const Path& path) {
  const auto has = [&](const char* name) { return std::ranges::count(path, name) > 0; };
  std::string yaml = "files: {format: netcdf4}\ngrids: {first: {lat: 2, lon: 2}, other: {lat: 1, lon: 1}";
  if (path[0] == "grids")
    yaml += has("points") ? ", NAME: {points: {a: [0, 0]}}"
                          : (has("weights") ? ", NAME: {weights: a}" : ", NAME: {lat: 9, lon: 9}");
  yaml += "}\n";
  if (path[0] == "inputs") yaml += "inputs: {NAME: {path: a}}";
  if (path[0] == "derived") {
    std::string step = "field: T, every: 1 day, operation: mean";
    if (has("expr")) step = "expr: T";
    if (has("over")) step = "field: T, over: x, operation: mean";
    if (has("levels")) step = cat("field: T, levels: {", usual_levels, '}');
    if (has("grid")) step = "field: T, grid: first";
    yaml += cat("derived: {NAME: {", step, "}}");
  }
  if (path[0] == "groups") yaml += "groups: {NAME: {members: a}}";
  if (path[0] == "streams") yaml += "streams: {NAME: {every: 1 day, operation: mean, fields: [T]}}";
  return {"io.yaml", yaml, {}};
}

/// The flag that gives the key at `path` this value. --set cannot name a list's entry, so it replaces the
/// list.
std::string assignment(const Path& path, const std::string& value) {
  const auto entry = std::ranges::find(path, "-");
  std::string text = entry == path.end() ? value : quote(value);
  for (auto part = path.end(); entry != path.end() && --part != entry;)
    text = cat('{', part == entry + 1 && *part != "field" ? "field: T, " : "",
               part[-1] == "levels" ? cat("<<: {", usual_levels, "}, ") : "", *part, ": ", text, '}');
  return cat(join(Path(path.begin(), entry), "."), '=', text);
}

}  // namespace

TEST_CASE("the manual's tables have exactly the keys that the parser takes") {
  std::set<std::string> parsed;
  walk_all([&](const Key& /*key*/, const Path& path) { parsed.insert(path.back()); });
  parsed.erase("-");
  CHECK(names_in_manual() == parsed);
}

TEST_CASE("each key says what it means, and takes all the choices that it lists") {
  walk_all([](const Key& key, const Path& path) {
    INFO(join(path, "."));
    CHECK_FALSE(key.help.meaning.empty());
    for (const std::string& word : key.help.choices) CHECK_NOTHROW(key.set(word));
  });
}

TEST_CASE("sluice check shows the effect of every key") {
  walk_all([](const Key& key, const Path& path) {
    if ((!key.set && !key.set_all) || key.name == "include") return;  // Only a file can include others.
    Sources sources = base_for(path);
    const std::string before = explain(load(sources));
    sources.assignments = {assignment(path, key.help.example)};
    INFO(sources.assignments.front());
    CHECK(explain(load(sources)) != before);
  });
}

}  // namespace sluice::internal::config
