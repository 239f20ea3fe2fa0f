#include "config/xios/enabled_files.hpp"

#include <algorithm>
#include <map>

namespace sluice::internal::xios {
namespace {

void add_files_of(const Element& file, std::vector<EnabledFile>& files) {
  const std::string suffix = file.text("name_suffix").value_or("");
  EnabledFile whole{&file, file.output_name() + suffix, file.span("split_freq")};
  const std::string series = whole.is_input() ? "none" : file.text("timeseries").value_or("none");
  for (const Element* field : file.members("field")) {
    if (!is_enabled_in(file, *field)) continue;
    const bool has_own_file = series != "none" && field->flag("ts_enabled");
    if (has_own_file) {
      files.push_back({&file,
                       cat(file.text("ts_prefix").value_or(whole.name), '_', field->output_name(), suffix),
                       field->has("ts_split_freq") ? field->span("ts_split_freq") : whole.split,
                       {field},
                       true});
    }
    if (series != "only" && (series != "exclusive" || !has_own_file)) whole.fields.push_back(field);
  }
  if (!whole.fields.empty()) files.push_back(std::move(whole));
}

}  // namespace

std::vector<EnabledFile> enabled_files(Definitions& definitions) {
  std::vector<EnabledFile> files;
  for (const Element* file : definitions.root("file").members("file")) {
    if (file->flag("enabled", true)) add_files_of(*file, files);
  }
  return files;
}

bool is_enabled_in(const Element& file, const Element& field) {
  // These two defaults are what XIOS does, and not what its manual says.
  return field.flag("enabled", true) &&
         field.integer("level").value_or(1) <= file.integer("output_level").value_or(5);
}

bool is_in_enabled_file(const Element& field) {
  return std::ranges::any_of(field.definitions().root("file").members("file"), [&](const Element* file) {
    return file->flag("enabled", true) && std::ranges::count(file->members("field"), &field) > 0;
  });
}

void require_distinct_names(const EnabledFile& file) {
  if (file.is_input()) return;
  std::map<std::string, const Element*> by_name;
  for (const Element* field : file.fields) {
    if (const auto [known, is_new] = by_name.emplace(field->output_name(), field); !is_new) {
      throw field->error("the file ", quote(file.name), " would have two variables called ",
                         quote(known->first), "; give another 'name' to this field or to ",
                         known->second->place());
    }
  }
}

void require_one_grid(const Element& field) {
  if (!field.has("grid_ref")) return;
  for (const char* name : {"domain_ref", "axis_ref", "scalar_ref"}) {
    if (field.has(name))
      throw field.error("it has both 'grid_ref' and ", quote(name),
                        ". If it inherits one of them, set that to '_reset_'");
  }
}

}  // namespace sluice::internal::xios
