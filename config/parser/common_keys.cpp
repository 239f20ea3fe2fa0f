#include "config/parser/common_keys.hpp"

#include "config/parser/shell_words.hpp"
#include "protocol/model/schema_rules.hpp"
#include "protocol/time/path_template.hpp"

namespace sluice::internal::config {
namespace {

/// Numbers stay numbers unless they are quoted. But "units: 1" is text, as CF wants it.
Attribute parse_attribute(const std::string& name, const std::vector<Key::Scalar>& scalars) {
  std::vector<std::string> words;
  std::vector<std::int32_t> integers;
  std::vector<double> numbers;
  for (const auto& [text, is_quoted] : scalars) {
    words.push_back(text);
    if (is_quoted || name == "units") continue;
    attempt(
        [&] { integers.push_back(static_cast<std::int32_t>(parse_integer(text, INT32_MIN, INT32_MAX))); });
    attempt([&] { numbers.push_back(parse_number(text)); });
  }
  if (scalars.empty() || numbers.size() < scalars.size()) return Attribute::of_text(name, join(words, " "));
  return integers.size() == scalars.size() ? Attribute::of_numbers(name, Type::i32, integers)
                                           : Attribute::of_numbers(name, Type::f64, numbers);
}

}  // namespace

std::function<std::string(std::string_view)> name_parser(std::string_view kind) {
  return [kind](std::string_view text) {
    check_name(kind, text);
    return std::string(text);
  };
}

Period parse_every(std::string_view text) {
  const Period period = parse_period(text);
  if (period.count == 0) throw Error(Code::invalid, quote(text), " must be longer than zero");
  return period;
}

Period in_time(Period period) {
  if (period.is_steps()) throw Error(Code::invalid, "it must be a time, and not a number of steps");
  return period;
}

std::string parse_path(std::string_view text) {
  const std::string path = expand_path(text, true);
  static_cast<void>(PathTemplate(path));
  return parse_text(path);
}

Period parse_offset(std::string_view text) { return in_time(parse_period(trim(text) == "0" ? "0 s" : text)); }

Key attributes_section(std::vector<Attribute>& attributes) {
  const auto attribute = [&attributes](const std::string& name) {
    check_name("attribute", name);
    return Key{.name = name,
               .help = {"An attribute.", "text"},
               .set_all = [&attributes, name](const std::vector<Key::Scalar>& scalars) {
                 std::erase_if(attributes, [&](const Attribute& each) { return each.name == name; });
                 attributes.push_back(parse_attribute(name, scalars));
                 PathTemplate::of_prose(attributes.back().text());
               }};
  };
  return {.name = "attributes", .help = {"Attributes. They override the model's."}, .named = attribute};
}

Key select_section(std::vector<Slice>& slices) {
  const auto slice = [&slices](const std::string& dimension) {
    return Key{dimension,
               {"An index, or a range as in Python.", "0:10:2"},
               [&slices, dimension](std::string_view text) {
                 std::erase_if(slices, [&](const Slice& each) { return each.dimension == dimension; });
                 slices.push_back(Slice::parse(dimension, text));
               }};
  };
  return {.name = "select", .help = {"The indices to keep, by dimension."}, .named = slice};
}

Key levels_section(std::optional<LevelsRule>& levels) {
  // Each key makes the rule exist, so it cannot refer to the rule's members in advance.
  const auto setter = [&levels](std::string name, Key::Help help, const auto& set) {
    return Key{std::move(name), std::move(help),
               [&levels, set](std::string_view text) { set(levels.value(), text); }};
  };
  const auto either = [&](std::string name, std::string meaning, const std::vector<std::string>& words,
                          bool LevelsRule::* is_second) {
    return setter(
        std::move(name), {std::move(meaning), words.back(), words},
        [=](LevelsRule& rule, std::string_view text) { rule.*is_second = parse_choice(text, words) == 1; });
  };
  Key coordinate =
      setter("coordinate", {"The field that rises or falls along it.", "z"},
             [](LevelsRule& rule, std::string_view text) { rule.coordinate.text = parse_text(text); });
  coordinate.located = [&levels]() -> Located& { return levels.value().coordinate; };
  Key key = section(
      "levels", "Interpolates to levels of a vertical coordinate.",
      {setter("along", {"The dimension of the model's levels.", "depth"},
              [](LevelsRule& rule, std::string_view text) { rule.along = name_parser("dimension")(text); }),
       coordinate,
       numbers("values", {"The levels, in the coordinate's units.", "50000"},
               [&levels](std::vector<double> values) { levels.value().values = std::move(values); }),
       setter("as", {"The name of the new dimension.", "plev"},
              [](LevelsRule& rule, std::string_view text) { rule.name = name_parser("dimension")(text); }),
       either("scale", "Whether to interpolate in the coordinate or in its logarithm.", {"linear", "log"},
              &LevelsRule::is_logarithmic),
       either("outside", "What a level outside the column gets.", {"missing", "nearest"},
              &LevelsRule::takes_nearest)});
  key.on_enter = [&levels](const std::string&) {
    if (!levels) levels.emplace();
  };
  return key;
}

Key weights_key(Located& weights) {
  return located("weights", weights, {"A field that weights the mean.", "area"});
}

Key grid_key(Located& grid) { return located("grid", grid, {"The entry of 'grids' to regrid to.", "other"}); }

}  // namespace sluice::internal::config
