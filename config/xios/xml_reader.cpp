#include "config/xios/xml_reader.hpp"

#include <algorithm>
#include <filesystem>
#include <pugixml.hpp>
#include <set>

#include "protocol/base/limits.hpp"

namespace sluice::internal::xios {
namespace {

/// One parsed file.
class XmlFile {
 public:
  XmlFile(std::string path, const std::string& text) : path_(std::move(path)) {
    const pugi::xml_parse_result result = document_.load_buffer(text.data(), text.size());
    // pugixml counts its offsets after it has converted a file to UTF-8.
    const bool is_wide = result.encoding != pugi::encoding_utf8 && result.encoding != pugi::encoding_latin1;
    std::ptrdiff_t offset = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '\n' || (text[i] == '\r' && !is_wide && text[i + 1] != '\n'))
        line_ends_.push_back(offset);
      offset += is_wide && text[i] == '\0' ? 0 : 1;
    }
    if (!result)
      throw Error(Code::invalid, line_at(result.offset),
                  ": the XML is not well formed: ", result.description());
  }

  [[nodiscard]] pugi::xml_node root() const { return document_.document_element(); }
  [[nodiscard]] std::string line_of(pugi::xml_node node) const { return line_at(node.offset_debug()); }

 private:
  [[nodiscard]] std::string line_at(std::ptrdiff_t offset) const {
    return cat(printable(path_), ':', 1 + std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin());
  }

  std::string path_;
  pugi::xml_document document_;
  std::vector<std::ptrdiff_t> line_ends_;
};

/// An attribute's name may be in any case.
pugi::xml_attribute attribute_of(pugi::xml_node node, std::string_view name) {
  return node.find_attribute([&](pugi::xml_attribute each) { return lowercase(each.name()) == name; });
}

/// What a tag stands for inside some element.
struct ChildTag {
  std::string name;
  const ElementKind* kind = nullptr;
  bool is_group = false;
};

std::vector<ChildTag> tags_within(const Element& parent) {
  std::vector<ChildTag> tags;
  for (const ElementKind& kind : element_kinds()) {
    if (parent.is("context")) {
      if (kind.has_groups) tags.push_back({kind.name + "_definition", &kind, true});
      if (kind.name == "calendar") tags.push_back({kind.name, &kind});
    } else if (parent.is_group() ? &kind == &parent.kind() : parent.kind().may_contain(kind)) {
      tags.push_back({kind.tag, &kind});
      if (kind.has_groups && !parent.is("grid")) tags.push_back({kind.tag + "_group", &kind, true});
    }
  }
  return tags;
}

class XmlReader {
 public:
  explicit XmlReader(const FileLoader& load) : load_(load) {}

  Contexts read(const std::string& path) {
    const XmlFile file = open(path);
    if (lowercase(file.root().name()) != "simulation") {
      throw Error(Code::invalid, file.line_of(file.root()), ": the outermost element is ",
                  quote(file.root().name()), ", and must be 'simulation'");
    }
    Contexts contexts;
    std::map<std::string, Definitions*> by_id;
    for (const pugi::xml_node node : file.root().children()) {
      if (node.type() != pugi::node_element) continue;
      const std::string line = file.line_of(node);
      if (lowercase(node.name()) != "context")
        throw Error(Code::invalid, line, ": unknown element ", quote(node.name()),
                    "; did you mean 'context'?");
      const std::string id(trim(attribute_of(node, "id").value()));
      if (id.empty()) throw Error(Code::invalid, line, ": a context needs an id");
      Definitions*& context = by_id[id];
      if (context == nullptr) context = contexts.emplace_back(std::make_unique<Definitions>(id, line)).get();
      read_element(file, node, context->context(), 0);
    }
    return contexts;
  }

 private:
  XmlFile open(const std::string& path) {
    const std::string name = std::filesystem::path(path).lexically_normal();
    if (std::ranges::count(open_files_, name) > 0)
      throw Error(Code::invalid,
                  "the includes form a cycle: ", printable(join(open_files_, " -> ") + " -> " + name));
    if (std::ssize(open_files_) > limits::include_depth)
      throw Error(Code::limit, "the includes are nested deeper than the limit of ", limits::include_depth);
    const std::string text = load_(path);
    bytes_ += std::ssize(text);
    if (++files_ > limits::xml_files || bytes_ > limits::xml_bytes) {
      throw Error(Code::limit, "the XML is over the limit of ", limits::xml_files, " files or ",
                  limits::xml_bytes / mib, " MiB");
    }
    open_files_.push_back(name);
    return {name, text};
  }

  static std::string place_of(const XmlFile& file, pugi::xml_node node) {
    const std::string_view id = attribute_of(node, "id").value();
    return cat(file.line_of(node), ": ", printable(node.name()), id.empty() ? "" : ' ' + quote(id));
  }

  static void read_attributes(pugi::xml_node node, Element& element) {
    std::set<std::string> names;
    for (const pugi::xml_attribute attribute : node.attributes()) {
      const std::string name = lowercase(attribute.name());
      // Of two attributes with one name, XIOS takes the first.
      if (!names.insert(name).second || name == "id" || name == "src") continue;
      if (name == "group_ref" && element.is_group()) {
        element.group_ref = trim(attribute.value());
        continue;
      }
      const AttributeRule& rule = element.kind().attribute(name);
      if (trim(attribute.value()) == "_reset_") {
        element.set(rule, std::nullopt);
      } else {
        element.set(rule, placing_errors(name, [&] { return parse_attribute(rule, attribute.value()); }));
      }
    }
  }

  void include(const XmlFile& file, pugi::xml_node node, Element& element, int depth) {
    const std::string path(trim(attribute_of(node, "src").value()));
    const XmlFile included = placing_errors(place_of(file, node), [&] { return open(path); });
    for (pugi::xml_node root = included.root(); !root.empty(); root = root.next_sibling()) {
      if (root.type() != pugi::node_element) continue;
      if (!lowercase(root.name()).starts_with(element.kind().tag)) {
        throw Error(Code::invalid, place_of(included, root), ": ", file.line_of(node),
                    " includes it in the place of a ", node.name());
      }
      read_element(included, root, element, depth);
    }
    open_files_.pop_back();
  }

  void read_child(const XmlFile& file, pugi::xml_node node, Element& parent,
                  const std::vector<ChildTag>& tags, int depth) {
    // In XIOS 3 this divides the server's ranks, which Sluice's daemon does by itself.
    if (parent.is("context") && lowercase(node.name()) == "pool_definition") return;
    const auto tag = std::ranges::find(tags, lowercase(node.name()), &ChildTag::name);
    if (tag == tags.end()) {
      std::vector<std::string> names;
      for (const ChildTag& each : tags) names.push_back(each.name);
      throw Error(Code::invalid, file.line_of(node), ": unknown element ", quote(node.name()), " in ",
                  node.parent().name(), nearest_name(node.name(), names));
    }
    Definitions& definitions = parent.definitions();
    if (parent.is("context"))
      return read_element(file, node,
                          tag->is_group ? definitions.root(tag->kind->name) : definitions.calendar(), depth);
    const std::string line = file.line_of(node);
    Element* child = placing_errors(line, [&] {
      return &definitions.add(parent, *tag->kind, tag->is_group, trim(attribute_of(node, "id").value()),
                              line);
    });
    read_element(file, node, *child, depth);
  }

  void read_element(const XmlFile& file, pugi::xml_node node, Element& element, int depth) {
    if (depth > limits::xml_depth) {
      throw Error(Code::limit, file.line_of(node), ": the elements are nested deeper than the limit of ",
                  limits::xml_depth);
    }
    if (const auto failure = attempt([&] { read_attributes(node, element); }))
      throw Error(failure->code, place_of(file, node), ": ", failure->message);
    if (!attribute_of(node, "src").empty()) include(file, node, element, depth);
    const std::vector<ChildTag> tags =
        node.first_child().empty() ? std::vector<ChildTag>{} : tags_within(element);
    std::string text;
    for (const pugi::xml_node child : node.children()) {
      child.type() == pugi::node_element ? read_child(file, child, element, tags, depth + 1)
                                         : void(text += child.value());
    }
    if (!trim(text).empty()) element.content = trim(text);
  }

  const FileLoader& load_;
  std::vector<std::string> open_files_;
  std::int64_t files_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace

Contexts read_xml(const std::string& path, const FileLoader& load) { return XmlReader(load).read(path); }

}  // namespace sluice::internal::xios
