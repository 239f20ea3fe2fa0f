#include "daemon/back/group_output.hpp"

#include <algorithm>
#include <utility>

#include "daemon/back/member_file.hpp"

namespace sluice::daemon {

std::optional<std::int32_t> GroupOutput::Claims::writer_of(std::int64_t record) const {
  const auto next = runs_.upper_bound(record);
  if (next == runs_.begin() || std::prev(next)->second.end <= record) return std::nullopt;
  return std::prev(next)->second.member;
}

void GroupOutput::Claims::add(std::int64_t record, std::int32_t member) {
  if (writer_of(record)) return;
  const auto own = runs_.emplace(record, Run{record + 1, member}).first;
  if (own != runs_.begin() && std::prev(own)->second.end == record &&
      std::prev(own)->second.member == member) {
    ++std::prev(own)->second.end;
    runs_.erase(own);
  }
  // Where members take turns at the lead, the oldest records come to be nobody's to write again.
  const auto first = runs_.begin();
  if (runs_.size() > 256 && first->second.end == std::next(first)->first) {
    first->second = {std::next(first)->second.end, -1};
    runs_.erase(std::next(first));
  }
}

void GroupOutput::Claims::cut_to(std::int64_t records) {
  runs_.erase(runs_.lower_bound(records), runs_.end());
  if (!runs_.empty()) runs_.rbegin()->second.end = std::min(runs_.rbegin()->second.end, records);
}

GroupOutput::GroupOutput(Storage& storage, Seat seat, std::string path, Schema header)
    : storage_(storage),
      seat_(seat),
      path_(std::move(path)),
      proposal_(std::move(header)),
      members_(members_of(proposal_)) {}

Writer GroupOutput::writer() const {
  return [this](std::span<const Write> batch) { file_->write(batch); };
}

std::int64_t GroupOutput::records() const {
  return std::ranges::max(progress_, {}, &Progress::records).records;
}

void GroupOutput::reopen() {
  raise_if(damage_);
  if (file_) return;
  if (is_parked_) {
    file_ = storage_.open_parked(path_, proposal_.options);
    is_parked_ = false;
    return;
  }
  auto file = storage_.open_shared(path_, proposal_);
  const auto inherited = file->inherited_records();
  is_settled_ = is_inherited_ = inherited.has_value();
  replaces_another_ = file->replaces_another();
  prepared_records_ = inherited.value_or(0);
  progress_ = progress_of(file->header(), prepared_records_);
  for (Progress& each : progress_) each.has_fixed = is_inherited_ ? 1 : 0;
  claims_.clear();
  file_ = std::move(file);
  if (is_inherited_) return;
  const auto failure = attempt([&] {
    file_->begin(0);
    Share(file_->header(), std::nullopt, seat_).fill(std::nullopt, writer());
  });
  if (failure) park();
  raise_if(failure);
}

void GroupOutput::extend(const Schema& wanted) {
  const Schema& header = file_->header();
  if (wanted.variables.size() == header.variables.size() && wanted.dimensions == header.dimensions)
    return file_->update_attributes(wanted);
  const Share::Filter is_new = [old = std::ssize(header.variables)](std::int32_t each) {
    return each >= old;
  };
  file_->extend(wanted, [&](const Writer& write) {
    for (std::int32_t member = -1; member < std::ssize(members_); ++member) {
      const Share share(wanted, member < 0 ? std::nullopt : std::optional(member), seat_, is_new);
      for (Progress none; share.fill_next(none, prepared_records_, write);) {
      }
    }
  });
}

std::unique_ptr<OutputFile> GroupOutput::open(std::int32_t member, const Schema& definition,
                                              std::optional<std::int64_t> resumed_records) {
  const std::string& name = members_.at(member);
  if (writers_.contains(member))
    throw Error(Code::exists, "another collection of the member ", quote(name), " is already writing it");
  reopen();
  const Schema wanted = with_member(file_->header(), definition, name);
  Progress own = progress_[member];
  const Existing existing = definition.options.existing;
  if (resumed_records && *resumed_records > own.records) {
    throw Error(Code::mismatch, "cannot continue it: the member ", quote(name), " has ", own.records,
                " of the ", *resumed_records, " records that the checkpoint counts on");
  }
  if (!resumed_records && existing == Existing::refuse && own.has_fixed == 1 &&
      (own.records > 0 || own.is_closed == 1)) {
    throw Error(Code::exists, "the member ", quote(name),
                " has written it before; set 'existing' to overwrite or append, or choose another path");
  }
  extend(wanted);
  own.records = resumed_records.value_or(own.records);
  own.is_closed = 0;
  vouch(member, resumed_records || existing == Existing::append ? own : Progress{});
  lost_.erase(member);
  found_records_[member] = existing == Existing::append && !resumed_records && is_inherited_ ? records() : 0;
  writers_.insert(member);
  return std::make_unique<MemberFile>(*this, member, definition);
}

void GroupOutput::vouch(std::int32_t member, const Progress& progress) {
  file_->vouch(member, progress);
  progress_[member] = progress;
}

void GroupOutput::grow_to(std::int64_t records) {
  if (records <= prepared_records_) return;
  const Share common(file_->header(), std::nullopt, seat_);
  for (; prepared_records_ < records; ++prepared_records_) common.fill(prepared_records_, writer());
}

bool GroupOutput::may_write(std::int32_t member, std::int32_t variable, std::int64_t record) const {
  const auto found = claims_.find(variable);
  const bool has_records = file_->header().variables[variable].has_records();
  if (has_records && record < found_records_.at(member)) return false;
  return found == claims_.end() ||
         found->second.writer_of(has_records ? record : 0).value_or(member) == member;
}

void GroupOutput::write_common(std::int32_t member, std::int32_t variable, std::int64_t record,
                               Spool& spool) {
  const bool has_records = file_->header().variables[variable].has_records();
  // A fixed variable that has been acknowledged is never wiped: models put the same values again.
  const bool may_wipe = has_records || (!is_inherited_ && !claims_.contains(variable));
  const Progress before = progress_[member];
  const bool is_vouched_for = may_wipe && (has_records ? record < records() : is_settled_);
  if (is_vouched_for) {
    Progress noted = before;
    noted.common = variable;
    if (has_records) noted.rewriting = record;
    vouch(member, noted);
  }
  const auto failure = attempt([&] { spool.replay(variable); });
  if (failure && may_wipe) {
    const Share share(file_->header(), std::nullopt, seat_,
                      [&](std::int32_t each) { return each == variable; });
    if (const auto worse =
            attempt([&] { share.fill(has_records ? std::optional(record) : std::nullopt, writer()); }))
      note_damage(*worse);
  }
  if (!failure) claims_[variable].add(has_records ? record : 0, member);
  // The journal must stop doubting the variable before another member can rely on it.
  if (const auto worse = is_vouched_for && !damage_ ? attempt([&] { vouch(member, before); }) : std::nullopt)
    note_damage(*worse);
  raise_if(failure);
  raise_if(damage_);
}

void GroupOutput::settle(std::int32_t member, std::int64_t records) {
  raise_if(damage_);
  file_->settle(std::max(this->records(), records));
  is_settled_ = true;
  vouch(member, {.records = records, .has_fixed = 1});
}

void GroupOutput::close(std::int32_t member) {
  writers_.erase(member);
  raise_if(damage_);
  Progress own = progress_[member];
  own.is_closed = lost_.contains(member) ? 0 : 1;
  vouch(member, own);
}

void GroupOutput::note_damage(const Failure& failure) {
  keep_first(damage_, Failure{failure.code, cat("it is left as ", quote(path_ + ".partial"),
                                                " for 'sluice recover', because ", failure.message)});
}

void GroupOutput::park() {
  const std::unique_ptr<GroupFile> file = std::move(file_);
  if (!is_settled_) {
    attempt([&] { file->discard(); });
    return;
  }
  proposal_ = {.options = proposal_.options};
  prepared_records_ = std::min(prepared_records_, records());
  for (auto& [variable, claims] : claims_) {
    if (file->header().variables[variable].has_records()) claims.cut_to(prepared_records_);
  }
  is_parked_ = true;
  if (const auto failure = attempt([&] { file->park(); })) note_damage(*failure);
}

bool GroupOutput::seal(std::int64_t most_bytes) {
  if (!file_ && !is_parked_) return true;
  reopen();
  if (!is_settled_ || (replaces_another_ && !has_values_)) {
    attempt([&] { file_->discard(); });
    return true;
  }
  if (sealed_.empty()) sealed_ = progress_;
  for (std::int32_t member = 0; member < std::ssize(members_); ++member) {
    Progress& own = sealed_[member];
    if (own.has_fixed == 1 && own.rewriting < 0 && own.records >= records()) continue;
    const Share share(file_->header(), member, seat_);
    while (const auto size_bytes = share.fill_next(own, records(), writer())) {
      most_bytes -= *size_bytes + 64 * kib;  // Even the smallest write takes a collective call.
      if (most_bytes <= 0) return false;
    }
  }
  file_->update_attributes(with_progress(file_->header(), progress_, records()));
  file_->settle(records());
  file_->publish();
  return true;
}

}  // namespace sluice::daemon
