#include "daemon/back/group/member_file.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "daemon/core/files/append_rules.hpp"
#include "protocol/text/notation.hpp"

namespace sluice::internal::daemon {

MemberFile::MemberFile(GroupOutput& group, GroupOutput::Start start, Schema definition)
    : group_(group),
      member_(start.member),
      start_(start),
      definition_(std::move(definition)),
      axis_(TimeAxis::of(definition_)),
      common_(group.file_->defer_writes()),
      first_frame_(group.file_->defer_writes()) {
  const std::vector<Variable>& all = group_.file_->header().variables;
  std::map<std::string_view, std::int32_t> by_name;
  for (std::int32_t i = 0; i < std::ssize(all); ++i) by_name[all[i].name] = i;
  for (const Variable& variable : definition_.variables)
    is_common_.push_back(is_common(all[positions_.emplace_back(by_name.at(variable.name))]));
  if (start.progress.has_fixed == 1) inherited_records_ = start.progress.records;
  if (group_.progress_[member_].has_fixed == 1) return;
  group_.start(start);
  start_.reset();
}

MemberFile::~MemberFile() {  // NOLINT(bugprone-exception-escape): only running out of memory throws.
  if (has_closed_) return;
  group_.writers_.erase(member_);
  group_.note_damage({Code::io, cat("a failed frame of the member ", quote(name()), " could not be filled")});
}

void MemberFile::refuse(const Failure& failure) {
  refusal_ = failure;
  throw Error(failure);
}

void MemberFile::refuse(const std::string& ours, const std::string& theirs) {
  refuse(
      {Code::mismatch,
       cat("the members disagree: ", quote(name()), " has ", ours, ", but the group has ", theirs,
           ". Members of one file need the same times and coordinates. Give a variable in which they differ "
           "the dimension 'member', and remove the file if it is of an earlier run")});
}

void MemberFile::update_attributes(const Schema& schema) {
  raise_if(refusal_);
  const Schema& header = group_.file_->header();
  const Schema wanted = with_changes(header, positions_, definition_, schema);
  for (const std::int32_t position : positions_) {
    const auto found = difference_in_meaning(wanted.variables[position], header.variables[position]);
    if (found && group_.has_other_writers(member_, position, 0)) {
      refuse(cat(found->ours, " as attribute ", quote(found->attribute), " of variable ",
                 quote(header.variables[position].name)),
             found->theirs);
    }
  }
  group_.file_->update_attributes(wanted);
  definition_ = schema;
  axis_ = TimeAxis::of(definition_);
}

void MemberFile::begin(std::int64_t record) {
  raise_if(group_.damage_);
  raise_if(refusal_);
  if (const auto dropped = group_.dropped_records_.find(member_);
      dropped != group_.dropped_records_.end() && !(start_ && start_->is_afresh))
    refuse(cat("a window that was cut short in record ", index_text(dropped->second)), "a whole one");
  record_ = record;
  group_.file_->begin(record);
  common_ = group_.file_->defer_writes();
  first_frame_ = group_.file_->defer_writes();
  if (definition_.has_records()) group_.grow_to(record + 1);
  if (!start_) note_rewriting();
  failed_records_.erase(record);
  is_in_frame_ = true;
}

void MemberFile::note_rewriting() {
  MemberProgress progress = group_.progress_[member_];
  if (record_ >= progress.records || !definition_.has_records()) return;
  progress.rewriting = record_;
  group_.confirm(member_, progress);
}

void MemberFile::write(std::span<const Write> batch) {
  if (refusal_) return;
  std::vector<Write> direct;
  std::vector<Write> common;
  std::deque<Hyperslab> parts;
  for (Write each : batch) {
    const Variable& variable = definition_.variables[each.variable];
    const bool is_common = is_common_[each.variable];
    const bool is_time = axis_ && axis_->time == each.variable;
    each.variable = positions_[each.variable];
    if ((is_common || is_time) && (!variable.has_records() || each.record == record_)) common.push_back(each);
    if (is_common) continue;
    if (variable.member_axis) {
      Hyperslab& part =
          parts.emplace_back(each.within != nullptr ? *each.within : Hyperslab::of(variable.record_shape()));
      const std::int32_t axis = *variable.member_axis - (variable.has_records() ? 1 : 0);
      part.start.insert(part.start.begin() + axis, member_);
      part.count.insert(part.count.begin() + axis, 1);
      each.within = &part;
    }
    direct.push_back(each);
  }
  common_->add(common);
  start_ ? first_frame_->add(direct) : group_.file_->write(direct);
}

void MemberFile::read(const Write& where, std::byte* out) {
  group_.file_->read({positions_[where.variable], where.record, where.range}, out);
}

MemberFile::Shorter MemberFile::find_shorter_window(const std::set<std::int32_t>& variables) {
  if (!axis_ || !axis_->bounds || !variables.contains(*axis_->bounds)) return Shorter::neither;
  const std::int32_t bounds = *axis_->bounds;
  const bool may_be_ours = ends_short(definition_) && record_ >= own().records;
  const bool may_be_theirs = group_.do_others_end_short(member_, record_);
  if (!(may_be_ours || may_be_theirs) || !group_.has_other_writers(member_, positions_[bounds], record_))
    return Shorter::neither;
  const Variable& variable = definition_.variables[bounds];
  const auto ours = numbers_in(variable, common_->values(positions_[bounds]));
  const auto theirs = numbers_in(variable, read_record(*this, definition_, bounds, record_));
  if (ours.empty() || theirs.empty() || ours[0] != theirs[0]) return Shorter::neither;
  if (may_be_ours && ours[1] < theirs[1]) return Shorter::ours;
  return may_be_theirs && theirs[1] < ours[1] ? Shorter::theirs : Shorter::neither;
}

Comparison MemberFile::compare(std::int32_t variable) {
  const Comparison found = common_->compare(positions_[variable], Tolerance::of_values);
  if (!found.conflict) return found;
  const Variable& own = definition_.variables[variable];
  refuse(
      cat(found.conflict->ours, own.geometry().elements() > 1 ? " in" : " as", " variable ", quote(own.name)),
      found.conflict->theirs);
}

void MemberFile::require_rising_time(std::int32_t time) {
  const std::int64_t records =
      std::max(own().records, is_common_[time] ? group_.records_of_others(member_) : 0);
  if (const auto failure =
          check_time_rises(*this, definition_, time, common_->values(positions_[time]), record_, records))
    refuse(*failure);
}

void MemberFile::accept(const std::set<std::int32_t>& variables) {
  if (refusal_ || (start_ && !is_in_frame_)) return;
  const auto failure = attempt([&] { compare_and_write(variables); });
  // A frame that has already failed writes only its times here. The next frame reports the refusal.
  if (!(refusal_ && is_in_frame_ && failed_records_.contains(record_))) raise_if(failure);
}

void MemberFile::compare_and_write(const std::set<std::int32_t>& variables) {
  // Another member's start may have shortened the file since this frame began.
  if (is_in_frame_ && definition_.has_records()) group_.grow_to(record_ + 1);
  const Shorter shorter = find_shorter_window(variables);
  if (axis_ && variables.contains(axis_->time) && shorter == Shorter::neither)
    require_rising_time(axis_->time);
  // A variable gets no comparison if no other member relies on what the file holds.
  std::map<std::int32_t, std::optional<Comparison>> writes;
  for (const std::int32_t variable : variables) {
    const bool has_records = definition_.variables[variable].has_records();
    if (!is_common_[variable] || (has_records && shorter == Shorter::ours)) continue;
    const bool is_compared = group_.has_other_writers(member_, positions_[variable], record_) &&
                             (!has_records || shorter != Shorter::theirs);
    writes[positions_[variable]] = is_compared ? std::optional(compare(variable)) : std::nullopt;
  }

  if (start_) write_first_frame();
  if (shorter == Shorter::ours) group_.dropped_records_[member_] = record_;
  if (shorter == Shorter::theirs) group_.drop_others(member_, record_);
  for (const auto& [position, comparison] : writes)
    group_.write_common(member_, position, record_, *common_, comparison);
  common_ = group_.file_->defer_writes();
  group_.has_values_ = true;
}

void MemberFile::reject() {
  common_ = group_.file_->defer_writes();
  failed_records_.insert(record_);
}

void MemberFile::write_first_frame() {
  group_.start(start_.value());
  if (definition_.has_records()) group_.grow_to(record_ + 1);
  note_rewriting();
  for (std::size_t i = 0; i < positions_.size(); ++i) {
    if (!is_common_[i]) first_frame_->replay(positions_[i]);
  }
  first_frame_ = group_.file_->defer_writes();
  start_.reset();
}

void MemberFile::confirm_records(std::int64_t records) {
  is_in_frame_ = false;
  if (refusal_) return;
  if (start_) write_first_frame();
  common_ = group_.file_->defer_writes();
  const auto dropped = group_.dropped_records_.find(member_);
  const bool is_dropped = dropped != group_.dropped_records_.end();
  if (is_dropped) records = std::min(records, dropped->second);
  group_.grow_to(records);
  MemberProgress progress = group_.progress_[member_];
  if (positions_.size() < group_.file_->header().variables.size()) {
    // Fill this member's share of the variables that only other members define.
    const std::set<std::int32_t> defined(positions_.begin(), positions_.end());
    const PartFiller rest(group_.file_->header(), member_, group_.crew_position_,
                          [&](std::int32_t each) { return !defined.contains(each); });
    while (rest.fill_next(progress, records, group_.writer())) {
    }
  }
  group_.note_ending(member_, ends_short(definition_) && !is_dropped);
  group_.confirm_records(member_, records);
}

void MemberFile::publish() {
  has_closed_ = true;
  if (refusal_ || !failed_records_.empty()) group_.note_loss(member_);
  group_.close(member_, !start_ || start_->is_restored);
}

}  // namespace sluice::internal::daemon
