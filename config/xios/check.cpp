#include "config/xios/check.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "config/xios/calendar.hpp"
#include "config/xios/enabled_files.hpp"
#include "config/xios/formula.hpp"
#include "config/xios/xml_reader.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::xios {
namespace {

/// Whether an unknown id is more likely a slip for the known one than an id that the model will make.
bool is_misspelling(const std::string& id, const std::string& known) {
  const auto letters = [](std::string text) {
    std::erase_if(text, [](char each) { return each >= '0' && each <= '9'; });
    return text;
  };
  return id.size() > 2 && letters(id) != letters(known) &&
         edit_distance(lowercase(id), lowercase(known)) <= 1;
}

/// Follows the references from a context's enabled files.
class ContextCheck {
 public:
  ContextCheck(Definitions& definitions, CheckReport& report) : definitions_(definitions), report_(report) {}

  void run() {
    const std::string& id = definitions_.context().id();
    record([&] { definitions_.context().require_supported(); });
    if (definitions_.calendar().has("type"))
      record([&] { const ModelCalendar calendar(definitions_.calendar()); });
    const std::size_t earlier_errors = report_.errors.size();
    const std::size_t elements_in_xml = definitions_.elements().size();
    record([&] { definitions_.expand_group_references(true); });
    for (const Element& each : definitions_.elements()) find_cycle(each);
    if (report_.errors.size() > earlier_errors) return;
    for (const Element* file : definitions_.root("file").members("file")) {
      if (!file->flag("enabled", true)) continue;
      for (const Element* field : file->members("field")) {
        if (is_complete(*field) && is_enabled_in(*file, *field)) record([&] { visit(*field); });
      }
    }
    define_unknown_ids();
    if (id != "xios") report_.summary += cat("context ", quote(id), '\n');
    for (const EnabledFile& file : enabled_files(definitions_)) {
      check_names(file, elements_in_xml);
      const auto every = file.element->span("output_freq");
      report_.summary += cat("  ", file.is_input() ? "reads " : "writes ", quote(file.name), ": ",
                             file.fields.size(), file.fields.size() == 1 ? " field" : " fields",
                             every ? ", every " + format_span(*every) : "", '\n');
    }
    for (const auto& [kind, ids] : left_to_model_)
      report_.summary +=
          cat("  the model must define the ", kind, ' ', some_of({ids.begin(), ids.end()}), '\n');
  }

 private:
  template <class Action>
  void record(const Action& action) {
    const auto failure = attempt(action);
    if (failure && std::ranges::count(report_.errors, failure->message) == 0)
      report_.errors.push_back(failure->message);
  }

  /// A model's call of xios_solve_inheritance changes some names, so a clash must remain after it too.
  void check_names(const EnabledFile& file, std::size_t elements_in_xml) {
    definitions_.fix_names(elements_in_xml);
    const bool clashes_when_solved = attempt([&] { require_distinct_names(file); }).has_value();
    definitions_.fix_names(0);
    if (clashes_when_solved) record([&] { require_distinct_names(file); });
  }

  /// An unknown id is no error here, but a cycle is, even among elements that no file uses.
  void find_cycle(const Element& element) {
    if (element.is_group() || element.id().empty() || in_cycle_.contains(&element)) return;
    const Element* each = &element;
    for (std::int64_t links = 0; each->reference_id() != nullptr; ++links) {
      each = definitions_.find(element.kind(), *each->reference_id());
      if (each == nullptr || (each != &element && in_cycle_.contains(each))) return;
      if (each != &element && links < limits::xml_chain_length) continue;
      in_cycle_.insert(&element);
      return record([&] { std::ignore = element.reference_chain(); });
    }
  }

  /// Gives the element that `user` names, or null if the model has yet to make it.
  const Element* resolve(const Element& user, const std::string& kind, const std::string& id) {
    if (const Element* found = definitions_.find(kind_named(kind), id)) return found;
    const std::vector<std::string> known = definitions_.ids(kind_named(kind));
    if (std::ranges::any_of(known, [&](const std::string& each) { return is_misspelling(id, each); })) {
      record([&] { placing_errors(user.place(), [&] { definitions_.at(kind, id); }); });
    } else {
      left_to_model_[kind].insert(id);
    }
    return nullptr;
  }

  /// Whether every element in its chain of references is known.
  bool is_complete(const Element& element) {
    for (const Element* each = &element;
         each->reference_id() != nullptr && *each->reference_id() != each->id();) {
      each = resolve(*each, element.kind().name, *each->reference_id());
      if (each == nullptr) return false;
    }
    return true;
  }

  void visit_named(const Element& user, const std::string& kind, const std::optional<std::string>& id) {
    if (const Element* found = id ? resolve(user, kind, *id) : nullptr) visit(*found);
  }

  void visit_operands(const Element& field) {
    for (const auto& [name, offset] : formula_of(field).value_or(Expression{}).operands) {
      const std::string id = name.substr(name[0] == '@' || name[0] == '$' ? 1 : 0);
      if (id != "this" && id != field.id()) visit_named(field, name[0] == '$' ? "variable" : "field", id);
    }
  }

  void visit(const Element& element) {
    if (std::ranges::count(path_, &element) > 0) throw element.error("its expression needs its own result");
    if (std::ssize(path_) == limits::xml_chain_length)
      throw element.error("it is made in more steps than the limit of ", limits::xml_chain_length);
    if (!visited_.insert(&element).second || !is_complete(element)) return;
    path_.push_back(&element);
    const auto failure = attempt([&] {
      element.require_supported();
      if (const Element* base = element.reference()) visit(*base);
      for (const Element* child : element.children()) visit(*child);
      if (!element.is("field")) return;
      require_one_grid(element);
      visit_operands(element);
      for (const std::string kind : {"grid", "domain", "axis", "scalar"})
        visit_named(element, kind, element.text(kind + "_ref"));
    });
    path_.pop_back();
    raise_if(failure);
  }

  /// Stands in for the model, so that the files can be listed.
  void define_unknown_ids() {
    const ElementKind& kind = kind_named("field");
    for (std::size_t i = 0; i < definitions_.elements().size();
         ++i) {  // NOLINT(modernize-loop-convert): it grows.
      const Element& each = definitions_.elements()[i];
      const std::string* id = each.is("field") ? each.reference_id() : nullptr;
      if (id != nullptr && definitions_.find(kind, *id) == nullptr)
        definitions_.add(definitions_.context(), kind, false, *id);
    }
  }

  Definitions& definitions_;
  CheckReport& report_;
  std::set<const Element*> visited_;
  std::set<const Element*> in_cycle_;
  std::vector<const Element*> path_;
  std::map<std::string, std::set<std::string>> left_to_model_;
};

}  // namespace

CheckReport check_xml(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  bool is_included = false;
  const Contexts contexts = read_xml(path, [&](const std::string& name) {
    return os::read_file(std::exchange(is_included, true) ? folder / name : std::filesystem::path(name),
                         limits::xml_bytes);
  });
  CheckReport report;
  for (const auto& context : contexts) ContextCheck(*context, report).run();
  return report;
}

}  // namespace sluice::internal::xios
