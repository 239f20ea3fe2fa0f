#include "daemon/lead/group_files.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "daemon/core/files/group_header.hpp"

namespace sluice::internal::daemon {

void GroupFiles::log(Severity severity, const std::string& text) {
  actions_.emplace_back(Log{severity, cat("group ", quote(member_list_.name), ": ", text)});
}

void GroupFiles::update(MemberList member_list) {
  for (std::size_t i = 0; i < member_list_.members.size(); ++i) {
    const MemberState before = member_list_.members[i].state;
    if ((before == MemberState::left || before == MemberState::lost) && member_list.members[i].is_awaited())
      has_rejoined_member_ = true;
  }
  member_list_ = std::move(member_list);
  std::erase_if(departed_, [&](ContextId context) {
    return std::ranges::count(member_list_.members, context, &MemberEntry::context) == 0;
  });
  decide_ready_headers();
  for (const auto& [id, file] : files_) candidates_.insert(id);
}

void GroupFiles::note_departure(ContextId context) {
  departed_.insert(context);
  for (const auto& [id, file] : files_) candidates_.insert(id);
}

void GroupFiles::declare(std::int32_t member, const Declare& declare) {
  for (const auto& [path, schema] : declare.definitions) {
    definitions_.add_schema(member, path, schema, ids_.contains(path) && !defining_.contains(ids_[path]));
  }
  definitions_.add_streams(member, declare.definitions);
  decide_ready_headers();
}

GroupFiles::File& GroupFiles::begin(std::int32_t member, const Begin& begin, FileId new_id) {
  const std::string& path = begin.path;
  const File* known = ids_.contains(path) ? &files_.at(ids_[path]) : nullptr;
  if (known == nullptr || known->stage == File::Stage::finalizing) {
    File file{new_id, path, known != nullptr ? known->crew : crews_.least_busy(mib)};
    if (known != nullptr) file.predecessor = known->id;
    file.is_closed.resize(member_list_.members.size());
    if (const auto earlier = unfinished_.extract(path)) {
      file.is_closed = earlier.mapped();
      file.is_reopened = true;
    }
    crews_.add_load(file.crew, 1, 0);
    files_[new_id] = std::move(file);
    defining_.insert(ids_[path] = new_id);
  }
  File& file = files_.at(ids_[path]);
  ++file.writers;
  file.is_closed[member] = false;
  definitions_.add_schema(member, path, begin.schema.value(), file.stage != File::Stage::defining);
  decide_ready_headers();
  return file;
}

void GroupFiles::decide_header(File& file) {
  Schema& header = file.header.emplace(definitions_.build_header(file.path, member_list_));
  // A member that has not come may have written the file in an earlier launch, and its part must be kept. So
  // must the parts of the members that went on while another one was away.
  const auto is_absent = [](const MemberEntry& each) {
    return each.state == MemberState::invited || each.state == MemberState::absent;
  };
  if (file.is_reopened || has_rejoined_member_ || std::ranges::any_of(member_list_.members, is_absent))
    header.options.existing = Existing::resume;
  const std::vector<MemberProgress> progress = progress_of(header, 0);
  for (std::size_t i = 0; i < progress.size(); ++i)
    file.is_closed[i] = file.is_closed[i] || progress[i].is_closed == 1;
  file.stage = File::Stage::open;
  defining_.erase(file.id);
}

void GroupFiles::decide_ready_headers() {
  for (const FileId id : std::set(defining_)) {
    if (awaited(files_.at(id)).empty()) decide_header(files_.at(id));
  }
}

void GroupFiles::force_header(File& file, std::string_view reason) {
  if (file.stage != File::Stage::defining) return;
  log(Severity::warning, cat("the file ", quote(file.path), " is begun without ", some_of(awaited(file)),
                             ", which may still come to it: ", reason));
  decide_header(file);
}

void GroupFiles::close(File& file, std::int32_t member, bool is_orderly) {
  --file.writers;
  file.is_closed[member] = is_orderly;
  candidates_.insert(file.id);
}

bool GroupFiles::may_come(const MemberEntry& member) const {
  return member.context != 0 ? !departed_.contains(member.context) : member.is_awaited();
}

bool GroupFiles::may_write(const File& file) const {
  return file.stage == File::Stage::open && !(file.predecessor && files_.contains(*file.predecessor));
}

std::vector<std::string> GroupFiles::awaited(const File& file) const {
  if (file.stage == File::Stage::defining) return definitions_.awaited(file.path, member_list_);
  std::vector<std::string> names;
  for (std::size_t i = 0; i < member_list_.members.size() && file.stage == File::Stage::open; ++i) {
    if (!file.is_closed[i] && may_come(member_list_.members[i]))
      names.push_back(member_list_.members[i].name);
  }
  return names;
}

std::vector<GroupFiles::File*> GroupFiles::take_complete() {
  std::vector<File*> complete;
  for (const FileId id : std::exchange(candidates_, {})) {
    const auto found = files_.find(id);
    if (found == files_.end()) continue;
    File& file = found->second;
    if (file.stage != File::Stage::open || file.writers > 0 || !awaited(file).empty()) continue;
    file.stage = File::Stage::finalizing;
    if (std::ranges::count(file.is_closed, false) > 0) unfinished_[file.path] = file.is_closed;
    complete.push_back(&file);
  }
  return complete;
}

void GroupFiles::forget(const File& file) {
  const FileId id = file.id;
  crews_.add_load(file.crew, -1, 0);
  if (ids_.at(file.path) == id) ids_.erase(file.path);
  files_.erase(id);
}

void GroupFiles::add_status(std::vector<GroupFileStatus>& status) const {
  constexpr std::array states{"being defined", "open", "being finalized"};
  constexpr std::int64_t most = 64;
  for (const auto& [id, file] : std::views::take(files_, most))
    status.push_back({member_list_.group, file.path, states.at(static_cast<std::size_t>(file.stage)),
                      file.crew, awaited(file)});
}

}  // namespace sluice::internal::daemon
