#include "config/xios/definitions.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "protocol/base/limits.hpp"

namespace sluice::internal::xios {
namespace {

std::string cycle_text(const std::vector<const Element*>& path, const Element& again) {
  std::string text;
  for (auto each = std::ranges::find(path, &again); each != path.end(); ++each)
    text += quote((*each)->id()) + " -> ";
  return text + quote(again.id());
}

}  // namespace

std::string Element::place() const {
  std::string text = cat(line_, line_.empty() ? "" : ": ", kind_.tag, is_group_ ? "_group" : "");
  if (!id_.empty()) return cat(text, ' ', quote(id_));
  const std::string* base = reference_id();
  return base != nullptr ? cat(text, " with ", kind_.name, "_ref ", quote(*base)) : text;
}

std::vector<Element*> Element::members(std::string_view kind_name) const {
  std::vector<Element*> found;
  std::set<const Element*> seen;
  std::vector<const Element*> groups{this};
  while (!groups.empty()) {
    const Element* group = groups.back();
    groups.pop_back();
    const std::size_t waiting = groups.size();
    for (Element* child : group->children_) {
      if (!child->is(kind_name) || !seen.insert(child).second) continue;
      child->is_group_ ? groups.push_back(child) : found.push_back(child);
    }
    std::reverse(groups.begin() + static_cast<std::ptrdiff_t>(waiting), groups.end());
  }
  return found;
}

const std::optional<Value>* Element::entry(const AttributeRule& rule, bool with_groups) const {
  if (const auto own = values_.find(&rule); own != values_.end()) return &own->second;
  if (!with_groups) return nullptr;
  // A group may be reached along several paths, and is asked only once.
  std::vector<const Element*> waiting(groups_.rbegin(), groups_.rend());
  std::vector<const Element*> asked;
  while (!waiting.empty()) {
    const Element* group = waiting.back();
    waiting.pop_back();
    if (std::ranges::count(asked, group) > 0) continue;
    asked.push_back(group);
    const auto found = group->values_.find(&rule);
    if (found == group->values_.end()) {
      waiting.insert(waiting.end(), group->groups_.rbegin(), group->groups_.rend());
    } else if (found->second) {
      return &found->second;
    }
  }
  return nullptr;
}

const Value* Element::find(std::string_view name, Inheritance reach) const {
  const AttributeRule& rule = kind_.attribute(name);
  if (const auto* own = entry(rule, reach != Inheritance::none)) return *own ? &**own : nullptr;
  if (reach != Inheritance::references || is_group_) return nullptr;
  // As in XIOS, a reset holds only for the element that has it.
  for (const Element* each : reference_chain()) {
    const auto* inherited = each != this ? each->entry(rule, true) : nullptr;
    if (inherited != nullptr && *inherited) return &**inherited;
  }
  return nullptr;
}

bool Element::flag(std::string_view name, bool otherwise) const {
  return number(name).value_or(otherwise ? 1 : 0) != 0;
}

void Element::require_supported() const {
  if (kind_.is_refused) throw error("Sluice does not support this transformation");
  for (const auto& [name, rule] : kind_.attributes) {
    const Value* value = rule.is_restricted ? find(name) : nullptr;
    if (value == nullptr) continue;
    if (rule.allowed.empty()) throw error("Sluice does not support the attribute ", quote(name));
    if (*value != parse_attribute(rule, rule.allowed))
      throw error("Sluice supports the attribute ", quote(name), " only with the value ",
                  quote(rule.allowed));
  }
}

const std::string* Element::reference_id() const {
  const auto rule = kind_.attributes.find(kind_.name + "_ref");
  const auto* value = rule != kind_.attributes.end() ? entry(rule->second, true) : nullptr;
  return value != nullptr && *value ? &std::get<std::string>(**value) : nullptr;
}

Element* Element::reference() const {
  const std::string* id = reference_id();
  // A group's reference also reaches the member that it names.
  if (id == nullptr || (*id == id_ && find(kind_.name + "_ref", Inheritance::none) == nullptr))
    return nullptr;
  if (Element* found = definitions_.find(kind_, *id)) return found;
  return placing_errors(place(), [&] { return &definitions_.at(kind_.name, *id); });
}

std::vector<const Element*> Element::reference_chain() const {
  std::vector<const Element*> chain;
  for (const Element* each = this; each != nullptr; each = each->reference()) {
    if (std::ranges::count(chain, each) > 0)
      throw each->error("its ", kind_.name, "_ref leads back to itself: ", cycle_text(chain, *each));
    if (std::ssize(chain) == limits::xml_chain_length)
      throw error("its chain of references is longer than the limit of ", limits::xml_chain_length);
    chain.push_back(each);
  }
  return chain;
}

std::string Element::output_name() const {
  const Value* name =
      find("name", definitions_.has_fixed_name(*this) ? Inheritance::groups : Inheritance::references);
  if (name != nullptr) return std::get<std::string>(*name);
  if (!id_.empty()) return id_;
  const std::string* base = reference_id();
  return base != nullptr ? *base : cat("__", kind_.name, "_undef_id_", number_);
}

Definitions::Definitions(const std::string& context_id, const std::string& line) {
  elements_.emplace_back(*this, kind_named("context"), false, context_id, line);
  elements_.emplace_back(*this, kind_named("calendar"), false, "", line);
  for (const ElementKind& kind : element_kinds()) {
    if (kind.has_groups) add(context(), kind, true, kind.name + "_definition", line);
  }
}

Element* Definitions::find(const ElementKind& kind, std::string_view id, bool is_group) {
  const auto& by_id = indices_[{&kind, is_group}].by_id;
  const auto found = by_id.find(id);
  return found != by_id.end() ? found->second : nullptr;
}

std::vector<std::string> Definitions::ids(const ElementKind& kind, bool is_group) {
  std::vector<std::string> known;
  for (const auto& entry : indices_[{&kind, is_group}].by_id) known.push_back(entry.first);
  std::ranges::sort(known);
  return known;
}

Element& Definitions::at(std::string_view kind, std::string_view id, bool is_group) {
  if (Element* found = find(kind_named(kind), id, is_group)) return *found;
  throw Error(Code::unknown_id, "context ", quote(context().id()), " has no ", kind,
              is_group ? "_group " : " ", quote(id), nearest_name(id, ids(kind_named(kind), is_group)));
}

Element& Definitions::add(Element& parent, const ElementKind& kind, bool is_group, std::string_view id,
                          std::string line) {
  Element* child = id.empty() ? nullptr : find(kind, id, is_group);
  if (child == nullptr) {
    if (std::ssize(elements_) >= limits::xml_elements)
      throw Error(Code::limit, "the context has more than the limit of ", limits::xml_elements, " elements");
    if (parent.depth_ >= limits::xml_depth)
      throw Error(Code::limit, "the elements are nested deeper than the limit of ", limits::xml_depth);
    child = &elements_.emplace_back(*this, kind, is_group, std::string(id), std::move(line));
    child->position_ = elements_.size() - 1;
    child->depth_ = parent.depth_ + 1;
    Index& index = indices_[{&kind, is_group}];
    id.empty() ? void(child->number_ = index.anonymous++) : void(index.by_id.emplace(id, child));
  } else if (child == &parent || std::ranges::count(child->groups_, &parent) > 0) {
    return *child;
  }
  parent.children_.push_back(child);
  if (parent.is_group_ ? parent.is_in_grid_or_file_ : parent.is("grid") || parent.is("file"))
    child->is_in_grid_or_file_ = true;
  if (parent.is_group_) {
    // An element that is in several groups takes most from the outermost.
    auto& groups = child->groups_;
    groups.insert(std::ranges::upper_bound(groups, parent.depth_, {}, &Element::depth_), &parent);
  }
  return *child;
}

void Definitions::expand(Element& group, bool skips_unknown, std::vector<const Element*>& path) {
  if (std::ranges::count(path, &group) > 0)
    throw group.error("its group_ref leads back to itself: ", cycle_text(path, group));
  if (std::ssize(path) == limits::xml_chain_length)
    throw group.error("its chain of references is longer than the limit of ", limits::xml_chain_length);
  path.push_back(&group);
  for (std::size_t i = 0; i < group.children_.size(); ++i) {
    Element& child = *group.children_[i];
    // A group that has been defined inside one of its own members is no new group.
    if (child.is_group_ && child.depth_ > group.depth_) expand(child, skips_unknown, path);
  }
  const std::string id = std::exchange(group.group_ref, {});
  if (!id.empty() && (!skips_unknown || find(group.kind_, id, true) != nullptr)) {
    Element& other = *placing_errors(group.place(), [&] { return &at(group.kind_.name, id, true); });
    expand(other, skips_unknown, path);
    group.groups_.push_back(&other);
    for (const Element* member : group.is("field") ? other.members("field") : std::vector<Element*>{}) {
      const std::string* target = member->id_.empty() ? member->reference_id() : &member->id_;
      if (target == nullptr) continue;
      Element& added = add(group, group.kind_, false, "", group.line_);
      // A member without an id cannot be referred to, so it is copied.
      if (member->id_.empty())
        std::tie(added.values_, added.content) = std::tie(member->values_, member->content);
      added.set("field_ref", *target);
    }
  }
  path.pop_back();
}

void Definitions::expand_group_references(bool skips_unknown) {
  std::vector<const Element*> path;
  // The loop adds elements, which would invalidate an iterator.
  for (const std::size_t i : std::views::iota(std::size_t{0}, elements_.size())) {
    if (!elements_[i].group_ref.empty()) expand(elements_[i], skips_unknown, path);
  }
}

}  // namespace sluice::internal::xios
