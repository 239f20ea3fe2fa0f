#include "daemon/back/member_file.hpp"

#include <algorithm>
#include <deque>

namespace sluice::daemon {

MemberFile::MemberFile(GroupOutput& group, std::int32_t member, Schema definition)
    : group_(group), member_(member), definition_(std::move(definition)), spool_(group.file_->spool()) {
  const std::vector<Variable>& all = group_.file_->header().variables;
  std::map<std::string_view, std::int32_t> by_name;
  for (std::int32_t i = 0; i < std::ssize(all); ++i) by_name[all[i].name] = i;
  for (const Variable& variable : definition_.variables)
    is_common_.push_back(is_common(all[positions_.emplace_back(by_name.at(variable.name))]));
  if (const Progress& own = group_.progress_[member]; own.has_fixed == 1) inherited_records_ = own.records;
}

MemberFile::~MemberFile() {  // NOLINT(bugprone-exception-escape): only running out of memory throws.
  if (has_closed_) return;
  group_.writers_.erase(member_);
  group_.note_damage({Code::io, cat("a failed frame of the member ", quote(group_.members_[member_]),
                                    " could not be filled")});
}

void MemberFile::update_attributes(const Schema& schema) {
  group_.file_->update_attributes(with_changes(group_.file_->header(), positions_, definition_, schema));
  definition_ = schema;
}

void MemberFile::begin(std::int64_t record) {
  raise_if(group_.damage_);
  record_ = record;
  spool_ = group_.file_->spool();
  group_.file_->begin(record);
  if (definition_.has_records()) group_.grow_to(record + 1);
  Progress own = group_.progress_[member_];
  if (record >= own.records || !definition_.has_records()) return;
  own.rewriting = record;
  group_.vouch(member_, own);
}

void MemberFile::write(std::span<const Write> batch) {
  std::vector<Write> direct;
  std::deque<Hyperslab> parts;
  for (Write each : batch) {
    const Variable& own = definition_.variables[each.variable];
    const bool is_common = is_common_[each.variable];
    each.variable = positions_[each.variable];
    if (is_common) {
      const bool is_of_frame = !own.has_records() || each.record == record_;
      if (is_of_frame && group_.may_write(member_, each.variable, record_)) spool_->add(each);
      continue;
    }
    if (own.member_axis) {
      Hyperslab& part =
          parts.emplace_back(each.within != nullptr ? *each.within : Hyperslab::of(own.record_shape()));
      const std::int32_t axis = *own.member_axis - (own.has_records() ? 1 : 0);
      part.start.insert(part.start.begin() + axis, member_);
      part.count.insert(part.count.begin() + axis, 1);
      each.within = &part;
    }
    direct.push_back(each);
  }
  group_.file_->write(direct);
}

void MemberFile::accept(const std::set<std::int32_t>& variables) {
  for (const std::int32_t variable : variables) {
    if (is_common_[variable] && group_.may_write(member_, positions_[variable], record_))
      group_.write_common(member_, positions_[variable], record_, *spool_);
  }
  spool_ = group_.file_->spool();
  group_.has_values_ = true;
}

void MemberFile::settle(std::int64_t records) {
  spool_ = group_.file_->spool();
  Progress own = group_.progress_[member_];
  if (positions_.size() < group_.file_->header().variables.size()) {
    // What it has of the variables that only other members bring.
    const std::set<std::int32_t> defined(positions_.begin(), positions_.end());
    const Share rest(group_.file_->header(), member_, group_.seat_,
                     [&](std::int32_t each) { return !defined.contains(each); });
    while (rest.fill_next(own, records, group_.writer())) {
    }
  }
  group_.settle(member_, records);
}

void MemberFile::publish() {
  has_closed_ = true;
  group_.close(member_);
}

}  // namespace sluice::daemon
