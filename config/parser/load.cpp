#include "config/parser/load.hpp"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>
#include <set>

#include "config/parser/field_checks.hpp"
#include "config/parser/groups.hpp"
#include "config/parser/shell_words.hpp"
#include "config/parser/streams.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::config {
namespace {

/// Notes where each document starts, and nothing else.
class DocumentStarts final : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp takes a stray comma for an empty document, again and again, without moving on.
    if (mark.pos == position_) throw YAML::ParserException(mark, "there is a stray character");
    position_ = mark.pos;
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {}
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value /*style*/) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {}
  void OnMapEnd() override {}

 private:
  int position_ = -1;
};

std::vector<YAML::Node> parse_documents(const std::string& yaml) {
  std::istringstream text(yaml);
  YAML::Parser parser(text);
  for (DocumentStarts starts; parser.HandleNextDocument(starts);) {
  }
  return YAML::LoadAll(yaml);
}

/// The parser's own words seldom name the usual slips.
std::string cause_of(const YAML::Exception& error, const std::string& yaml) {
  std::istringstream lines(yaml);
  std::string line;
  for (int number = 0; number <= error.mark.line; ++number) std::getline(lines, line);
  for (const std::string placeholder : {"{context", "{stream", "{field}", "{start", "{end", "{last", "${"}) {
    const std::size_t at = line.find(placeholder);
    const std::size_t key = line.rfind("path:", at);
    if (at == std::string::npos || key == std::string::npos || line.find_first_of("'\"", key) < at) continue;
    return R"(YAML takes a brace for the start of a map, so put the path in quotes, as in path: "{field}.nc")";
  }
  if (const std::size_t key = line.find("expr:");
      key != std::string::npos && line.find_first_of("'\"", key) == std::string::npos)
    return R"(put the expression in quotes, as in expr: "a > 0 ? a : 0")";
  if (with_plain_spaces(line) != line) return "the line has a no-break space; type a plain one";

  const bool has_tabs = yaml.find("\n\t") != std::string::npos;
  return printable(error.msg) + (has_tabs ? "; indent with spaces, not tabs" : "");
}

std::vector<YAML::Node> items_of(const YAML::Node& node) {
  return node.IsSequence() ? node.as<std::vector<YAML::Node>>() : std::vector{node};
}

/// Applies one source's YAML to the keys.
class Reader {
 public:
  Reader(std::string source, bool has_lines) : source_(std::move(source)), has_lines_(has_lines) {}

  /// Gets the path that `include` names, and the place that names it.
  using Include = std::function<void(const std::string&, const std::string&)>;

  void read(std::string yaml, const Key& key, const std::string& path, const Include& include = {}) {
    // YAML lets a carriage return alone end a line, but yaml-cpp does not always.
    if (yaml.find('\n') == std::string::npos) std::ranges::replace(yaml, '\r', '\n');
    std::vector<YAML::Node> documents;
    try {
      documents = parse_documents(yaml);
    } catch (const YAML::DeepRecursion& error) {
      fail(error.mark, "", {Code::limit, "the nesting is too deep"});
    } catch (const YAML::Exception& error) {
      fail(error.mark, "", {Code::invalid, "this is not valid YAML: " + cause_of(error, yaml)});
    }
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() > 1)
      fail(documents[1].Mark(), "", {Code::invalid, "a second YAML document starts here"});
    if (documents.empty()) return;
    const YAML::Node& root = documents[0];
    const bool has_includes = include && root.IsMap() && root["include"];
    for (const YAML::Node& entry : has_includes ? items_of(root["include"]) : std::vector<YAML::Node>{}) {
      if (entry.IsScalar()) include(entry.Scalar(), place_of(entry.Mark(), "include"));
    }
    apply(key, root, root.Mark(), path, 0);
  }

  /// Sets a key that takes one value.
  void set(const Key& key, const std::string& text, const YAML::Mark& mark, const std::string& path,
           bool is_quoted) const {
    at(mark, path, [&] { key.set(text); });
    if (!key.located) return;
    const bool has_mark = has_lines_ && !mark.is_null();
    key.located() = {text, source_, has_mark ? mark.line + 1 : 0,
                     has_mark ? mark.column + (is_quoted ? 2 : 1) : 0, printable(path)};
  }

  /// Runs `action`, and places its error.
  template <class Action>
  void at(const YAML::Mark& mark, const std::string& path, const Action& action) const {
    if (const auto failure = attempt(action)) fail(mark, path, *failure);
  }

  [[noreturn]] void fail(const YAML::Mark& mark, const std::string& path, const Failure& failure) const {
    throw Error(failure.code, place_of(mark, path), ": ", failure.message);
  }

  [[nodiscard]] std::string place_of(const YAML::Mark& mark, const std::string& path) const {
    return cat(source_, has_lines_ && !mark.is_null() ? cat(':', mark.line + 1) : "",
               path.empty() ? "" : ": " + printable(path));
  }

 private:
  void apply(const Key& key, const YAML::Node& node, const YAML::Mark& mark, const std::string& path,
             int depth) {
    // Aliases can make a small file stand for a huge or an endless one.
    if (depth > limits::yaml_depth) fail(mark, path, {Code::limit, "the nesting is too deep"});
    count_entry(mark, path);
    const std::string_view kind = node.IsMap() ? "a map" : "a list";
    if (key.on_enter) key.on_enter(place_of(mark, path));
    if (key.item) {
      if (node.IsNull()) fail(mark, path, {Code::invalid, "it has no value"});
      for (const YAML::Node& entry : items_of(node))
        apply_item(key, entry, entry.IsNull() ? mark : entry.Mark(), path, depth + 1, !node.IsSequence());
    } else if (key.set_all) {
      std::vector<Key::Scalar> scalars;
      for (const YAML::Node& entry : items_of(node)) {
        if (!entry.IsScalar()) fail(mark, path, {Code::invalid, "expected a value, or a list of values"});
        count_entry(mark, path);
        scalars.push_back({entry.Scalar(), entry.Tag() != "?"});
      }
      at(mark, path, [&] { key.set_all(scalars); });
    } else if (key.set && (key.keys.empty() || !node.IsMap())) {
      if (node.IsNull()) fail(mark, path, {Code::invalid, "it has no value"});
      if (!node.IsScalar())
        fail(mark, path,
             {Code::invalid, cat("expected a single value, not ", kind,
                                 node.IsMap() ? "; quote a value that starts with a brace" : "")});
      set(key, node.Scalar(), key.located ? node.Mark() : mark, path, node.Tag() != "?");
    } else if (node.IsMap()) {
      apply_section(key, node, path, depth);
    } else if (!node.IsNull()) {
      fail(mark, path,
           {Code::invalid, cat("expected a map of 'key: value' entries, not ",
                               node.IsScalar() ? quote(node.Scalar().substr(0, 60)) : kind)});
    }
  }

  /// Unquoted text is several names if it has commas or, where it stands for the whole list, blanks.
  void apply_item(const Key& list, const YAML::Node& entry, const YAML::Mark& mark, const std::string& path,
                  int depth, bool is_whole_list) {
    const bool is_unquoted = entry.IsScalar() && entry.Tag() == "?";
    if (!is_unquoted || (!is_whole_list && entry.Scalar().find(',') == std::string::npos))
      return apply(list.item(), entry, mark, path, depth);
    const std::vector<std::string> names = split_names(entry.Scalar());
    if (names.empty()) fail(mark, path, {Code::invalid, "it has no value"});
    for (const std::string& name : names) apply(list.item(), YAML::Node(name), mark, path, depth);
  }

  void count_entry(const YAML::Mark& mark, const std::string& path) {
    if (++entries_ > most_entries)
      fail(mark, path, {Code::limit, cat("there are over ", most_entries, " entries")});
  }

  void apply_section(const Key& section, const YAML::Node& map, const std::string& path, int depth) {
    for (const auto& entry : map) {  // Merged entries first, so that the map's own win.
      if (entry.first.Scalar() != "<<") continue;
      const std::vector<YAML::Node> merged = items_of(entry.second);
      for (const YAML::Node& each : std::views::reverse(merged)) {
        apply(section, each, entry.first.Mark(), path, depth + 1);
      }
    }
    std::map<std::string, int> lines;
    for (const auto& entry : map) {
      const YAML::Mark mark = entry.first.Mark();
      if (!entry.first.IsScalar()) fail(mark, path, {Code::invalid, "a key must be a name"});
      const std::string& name = entry.first.Scalar();
      const std::string child_path = path.empty() ? name : cat(path, '.', name);
      if (const auto [first, is_new] = lines.emplace(name, mark.line + 1); !is_new) {
        fail(mark, child_path, {Code::invalid, cat("duplicate key; it is also on line ", first->second)});
      }
      if (name == "<<") continue;
      Key child;
      if (auto failure = attempt([&] { child = section.child(name); })) {
        // In {context: a, b}, YAML takes b for a key.
        if (map.Style() == YAML::EmitterStyle::Flow && entry.second.IsNull() && !section.named)
          failure->message =
              lines.contains("expr")
                  ? "inside braces, put the expression in quotes, as in 'max(a, b)'"
                  : "unknown key, with no value; inside braces a list needs brackets, as in [a, b]";
        fail(mark, child_path, *failure);
      }
      apply(child, entry.second, mark, child_path, depth + 1);
    }
  }

  static constexpr int most_entries = 100000;
  std::string source_;
  bool has_lines_;
  int entries_ = 0;
};

/// Applies a file to the keys, after the files that it includes, so that its own keys win.
class FileMerger {
 public:
  /// `text_of` gives the text of an included file.
  FileMerger(const Key& root, std::function<std::string(const std::string&)> text_of)
      : root_(root), text_of_(std::move(text_of)) {}

  void merge(const std::string& path, const std::string& yaml) {
    open_.push_back(std::filesystem::path(path).lexically_normal());
    Reader(printable(path), true)
        .read(yaml, root_, "", [&](const std::string& name, const std::string& place) {
          std::string included;
          std::optional<std::string> text;
          const auto failure = attempt([&] {
            included =
                (std::filesystem::path(path).parent_path() / expand_path(name, false)).lexically_normal();
            if (is_new(included)) text = text_of_(included);
          });
          if (failure) throw Error(failure->code, place, ": ", failure->message);
          if (text) merge(included, *text);
        });
    open_.pop_back();
  }

 private:
  /// A file that two others include is merged once.
  bool is_new(const std::string& path) {
    if (const auto first = std::ranges::find(open_, path); first != open_.end())
      throw Error(Code::invalid, "the includes form a cycle: ", printable(join({first, open_.end()}, " -> ")),
                  " -> ", printable(path));
    if (std::ssize(open_) > limits::include_depth)
      throw Error(Code::limit, "includes are nested deeper than the limit of ", limits::include_depth);
    const bool is_added = merged_.insert(path).second;
    if (std::ssize(merged_) > limits::included_files)
      throw Error(Code::limit, "too many included files: the limit is ", limits::included_files);
    return is_added;
  }

  const Key& root_;
  std::function<std::string(const std::string&)> text_of_;
  std::vector<std::string> open_;
  std::set<std::string> merged_;
};

void assign(const Key& root, const std::string& assignment) {
  Reader reader("--set " + quote(assignment), false);
  const YAML::Mark nowhere = YAML::Mark::null_mark();
  const auto equals = assignment.find('=');
  if (equals == std::string::npos)
    reader.fail(nowhere, "", {Code::invalid, "expected KEY=VALUE, as in client.buffer=1GiB"});
  const std::string path(trim(std::string_view(assignment).substr(0, equals)));
  const std::string value(trim(std::string_view(assignment).substr(equals + 1)));
  if (path == "include") reader.fail(nowhere, path, {Code::invalid, "only a file can include others"});
  Key key = root;
  for (std::size_t first = 0; first <= path.size();) {
    const std::size_t end = std::min(path.find('.', first), path.size());
    reader.at(nowhere, path.substr(0, end), [&] { key = key.child(path.substr(first, end - first)); });
    if (key.on_enter && end < path.size() && !key.item)
      key.on_enter(reader.place_of(nowhere, path.substr(0, end)));
    first = end + 1;
  }
  if (key.set) {
    reader.set(key, value, nowhere, path, false);  // As it stands: a path may hold ':' or '#'.
  } else {
    reader.read(value, key, path);
  }
}

/// A program's hint could still choose NetCDF-4, but a YAML that counts on that has more likely slipped.
void check_encodings(const Settings& settings) {
  const auto check = [](const std::string& place, const FileOptions& options, const Encoding& own) {
    const auto failure = attempt([&] {
      own.require_format(options.format);
      for (const VariableEncoding& each : options.variables) each.encoding.require_format(options.format);
    });
    if (failure) throw Error(failure->code, place, ": ", failure->message);
  };
  const FileRules& rules = settings.rules;
  check("files", rules.files.over({}), rules.files.encoding);
  for (const auto& [name, overrides] : rules.collections) {
    FileOptions options = rules.resolve(name, {});
    options.variables = overrides.variables;
    const auto is_its = [&](const StreamRule& rule) { return rule.given_name() == name; };
    if (std::ranges::none_of(settings.streams, is_its))
      check("collections." + printable(name), options, options.encoding);
  }
  for (const StreamRule& rule : settings.streams) {
    FileOptions options = rules.resolve(rule.given_name(), rule.file);
    options.variables = rule.file.variables;
    check(rule.place, options, options.encoding);
    for (const OutputRule& output : rule.content.outputs.value_or(std::vector<OutputRule>{}))
      check(output.place, options, output.encoding);
  }
}

}  // namespace

Sources Sources::read(const std::string& file_name, std::vector<std::string> assignments) {
  Sources sources{file_name, file_name.empty() ? "" : os::read_file(file_name, limits::yaml_bytes),
                  std::move(assignments)};
  Settings unused;
  const Key root = keys_of(unused);
  FileMerger(root, [&](const std::string& path) {
    return sources.included.emplace_back(Included{path, os::read_file(path, limits::yaml_bytes)}).yaml;
  }).merge(file_name, sources.yaml);
  return sources;
}

Settings load(const Sources& sources) {
  Settings settings;
  const Key root = keys_of(settings);
  FileMerger(root, [&](const std::string& path) {
    const auto found = std::ranges::find(sources.included, path, &Sources::Included::path);
    if (found == sources.included.end()) throw Error(Code::io, quote(path), " has not been read");
    return found->yaml;
  }).merge(sources.file_name, sources.yaml);
  for (const std::string& assignment : sources.assignments) assign(root, assignment);
  expand_streams(settings);
  check_field_rules(settings);
  check_encodings(settings);
  check_groups(settings);
  check_streams(settings.streams);
  return settings;
}

}  // namespace sluice::internal::config
