#include "client/streams/checkpoint/stream_match.hpp"

#include <algorithm>

namespace sluice::internal::client {
namespace {

const SavedStream* find_stream(const SavedRun& saved, const std::string& name) {
  const auto found = std::ranges::find(saved.streams, name, &SavedStream::name);
  return found == saved.streams.end() ? nullptr : &*found;
}

std::set<std::string> selections_in(const std::vector<std::string>& rule) {
  return {rule.begin() + selection_lines, rule.end()};
}

std::string describe_selections(const std::vector<std::string>& rule) {
  const std::vector<std::string> lines(rule.begin() + selection_lines, rule.end());
  return lines.empty() ? "no selection" : join(lines, " and ");
}

}  // namespace

StreamMatch::StreamMatch(const SavedRun& saved, const StreamPlan& plan, Windows& windows)
    : plan_(plan),
      saved_(find_stream(saved, plan.rule->name)),
      rule_(rule_lines(*plan.rule, Timetable(*plan.rule, saved.clock))) {
  if (saved_ != nullptr) {
    for (const SavedVariable& each : saved_->variables) variables_.emplace(each.definition, &each);
    has_same_cells_ = selections_in(saved_->rule) == selections_in(rule_);
    // Version 1 does not say whether the stream had ended.
    const bool may_have_ended = saved_->has_ended || (saved.version == 1 && differs_in(end_line));
    keeps_window_ = !may_have_ended && !differs_in(every_line) && !differs_in(offset_line) &&
                    !differs_in(start_line) && saved_->has_reductions == plan.has_reductions() &&
                    saved.time < Timetable(*plan.rule, saved.clock).end();
  }
  if (keeps_window_ && !windows.is_possible(saved_->position, saved.time))
    throw Error(Code::mismatch, "the checkpoint is damaged: the state of its stream ", quote(saved_->name),
                " makes no sense");
  keeps_window_ ? windows.move_to(saved_->position, saved.time) : windows.start_at(saved.time);
  next_end_ = windows.next_end();
}

const SavedVariable* StreamMatch::state_of(const VariablePlan& plan) const {
  const auto found = variables_.find(definition_of(plan));
  if (!keeps_window_ || !has_same_cells_ || found == variables_.end()) return nullptr;
  const std::string units = printable(text_of(plan.field->variable().attributes, "units"));
  const std::string& saved_units = found->second->units;
  return units.empty() || saved_units.empty() || units == saved_units ? found->second : nullptr;
}

std::optional<FileSink::LatestFile> StreamMatch::latest_file(std::size_t file) const {
  if (saved_ == nullptr || saved_->files.empty()) return std::nullopt;
  const std::vector<SavedFile>& files = saved_->files;
  const FilePlan& plan = plan_.files[file];
  if (files.front().variable) {
    const auto found = std::ranges::find(files, std::optional(plan.variable), &SavedFile::variable);
    return found == files.end() ? std::nullopt : std::optional(found->latest);
  }
  // Version 1 knows its files by their order alone, and has the records of those that were open.
  if (!plan.variable.empty() && !was_saved(plan.variables.front())) return std::nullopt;
  std::set<std::int64_t> counts;
  for (const SavedFile& each : files) counts.insert(each.latest.records);
  if (counts.size() > 1 && files.size() != plan_.files.size()) {
    throw Error(Code::mismatch,
                "has format version 1, which does not say which variable each file of the stream ",
                quote(saved_->name), " is for. Restore it with the fields that the stream had");
  }
  return FileSink::LatestFile{next_end_, files[counts.size() > 1 ? file : 0].latest.records};
}

std::string StreamMatch::obstacle_to_continuing(const FilePlan& file) const {
  const auto describe_difference = [&](const std::string& theirs, const std::string& ours) {
    return cat("has ", printable(theirs), ", but ", plan_.rule->place, " has ", ours);
  };
  for (const RuleLine line :
       {every_line, split_line, offset_line, start_line, epoch_line, stamp_line, files_line}) {
    if (differs_in(line)) return describe_difference(saved_->rule[line], rule_[line]);
  }
  if (!has_same_cells_)
    return describe_difference(describe_selections(saved_->rule), describe_selections(rule_));
  if (saved_->has_reductions != plan_.has_reductions()) {
    const auto kind = [](bool has_reductions) { return has_reductions ? "reductions" : "instants alone"; };
    return describe_difference(kind(saved_->has_reductions), kind(plan_.has_reductions()));
  }
  for (const VariablePlan& plan : file.variables) {
    const std::string start = cat("variable ", quote(plan.name()), ", ");
    const auto same_name = variables_.lower_bound(start);
    if (!was_saved(plan) && same_name != variables_.end() && same_name->first.starts_with(start))
      return describe_difference(same_name->first, definition_of(plan));
  }
  return "";
}

std::vector<std::string> StreamMatch::changes() const {
  const std::string& place = plan_.rule->place;
  if (saved_ == nullptr) return {place + ": the checkpoint lacks this stream, so it starts now"};
  if (!keeps_window_ && (saved_->has_ended || saved_->rule == rule_) &&
      saved_->has_reductions == plan_.has_reductions())
    return {};
  if (!keeps_window_)
    return {place + ": its windows have changed, so the open one is dropped, and it starts now"};
  std::set<std::string> added;
  std::map<std::string, const SavedVariable*> gone = variables_;
  for (const FilePlan& file : plan_.files) {
    for (const VariablePlan& plan : file.variables) {
      if (state_of(plan) == nullptr) added.insert(plan.name());
      if (state_of(plan) != nullptr) gone.erase(definition_of(plan));
    }
  }
  std::vector<std::string> lines;
  if (!added.empty())
    lines.push_back(
        cat(place, ": the checkpoint lacks ", some_of({added.begin(), added.end()}), ", which start now"));
  for (const auto& [definition, variable] : gone)
    lines.push_back(cat(place, ": the checkpoint's ", printable(definition), ", is gone, and is dropped"));
  return lines;
}

void restore_derived_windows(const SavedRun& saved, const Timing& timing, Windows& windows) {
  const auto found = std::ranges::find(saved.derivations, timing.windows_text(), &SavedDerivation::windows);
  if (found == saved.derivations.end()) return windows.start_at(saved.time);
  if (!windows.is_possible(found->position, saved.time))
    throw Error(Code::mismatch, "the checkpoint is damaged: the state of its derived fields makes no sense");
  windows.move_to(found->position, saved.time);
}

void keep_saved_types(const SavedRun& saved, StreamPlan& plan) {
  const SavedStream* stream = find_stream(saved, plan.rule->name);
  for (FilePlan& file : plan.files) {
    for (VariablePlan& variable : file.variables) {
      const Type own = variable.field->variable().type;
      if (stream == nullptr || size_of(own) > 1 || variable.rule.type || variable.type() != Type::i16)
        continue;
      VariablePlan narrow = variable;
      narrow.rule.type = own;
      if (std::ranges::count(stream->variables, definition_of(narrow), &SavedVariable::definition) > 0)
        variable = std::move(narrow);
    }
  }
}

}  // namespace sluice::internal::client
