#include "daemon/back/group/group_output.hpp"

#include <algorithm>
#include <utility>

#include "daemon/back/group/member_file.hpp"

namespace sluice::internal::daemon {

GroupOutput::GroupOutput(Storage& storage, CrewPosition crew_position, std::string path, Schema header)
    : storage_(storage),
      crew_position_(crew_position),
      path_(std::move(path)),
      proposal_(std::move(header)),
      members_(members_of(proposal_)) {}

Writer GroupOutput::writer() const {
  return [this](std::span<const Write> batch) { file_->write(batch); };
}

std::int64_t GroupOutput::records() const {
  return std::ranges::max(progress_, {}, &MemberProgress::records).records;
}

void GroupOutput::reopen() {
  raise_if(damage_);
  if (file_) return;
  if (parked_) {
    file_ = parked_->reopen();
    parked_.reset();
    return;
  }
  auto file = storage_.open_shared(path_, proposal_);
  const auto inherited = file->inherited_records();
  has_confirmed_data_ = is_inherited_ = inherited.has_value();
  replaces_another_ = file->replaces_another();
  prepared_records_ = inherited.value_or(0);
  progress_ = progress_of(file->header(), prepared_records_);
  for (MemberProgress& each : progress_) each.has_fixed = is_inherited_ ? 1 : 0;
  written_fixed_.clear();
  file_ = std::move(file);
  if (is_inherited_) return;
  const auto failure = attempt([&] {
    file_->begin(0);
    PartFiller(file_->header(), std::nullopt, crew_position_).fill(std::nullopt, writer());
  });
  if (failure) park();
  raise_if(failure);
}

void GroupOutput::extend(const Schema& wanted) {
  const Schema& header = file_->header();
  if (wanted.variables.size() == header.variables.size() && wanted.dimensions == header.dimensions)
    return file_->update_attributes(wanted);
  const PartFiller::Filter is_new = [old = std::ssize(header.variables)](std::int32_t each) {
    return each >= old;
  };
  file_->extend(wanted, [&](const Writer& write) {
    for (std::int32_t member = -1; member < std::ssize(members_); ++member) {
      const PartFiller filler(wanted, member < 0 ? std::nullopt : std::optional(member), crew_position_,
                              is_new);
      for (MemberProgress none; filler.fill_next(none, prepared_records_, write);) {
      }
    }
  });
}

std::unique_ptr<OutputFile> GroupOutput::open(std::int32_t member, bool has_rejoined,
                                              const Schema& definition,
                                              std::optional<std::int64_t> resumed_records) {
  const std::string& name = members_.at(member);
  if (writers_.contains(member))
    throw Error(Code::exists, "another collection of the member ", quote(name), " is already writing it");
  reopen();
  const Schema wanted = with_member(file_->header(), definition, name);
  MemberProgress own = progress_[member];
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
  const bool is_afresh = !resumed_records && existing != Existing::append;
  const Start from{member,
                   is_afresh ? MemberProgress{} : own,
                   is_afresh,
                   resumed_records.has_value(),
                   existing == Existing::overwrite,
                   has_rejoined};
  if (resumed_records) start(from);
  auto file = std::make_unique<MemberFile>(*this, from, definition);
  lost_.erase(member);
  dropped_records_.erase(member);
  writers_.insert(member);
  return file;
}

void GroupOutput::start(const Start& start) {
  if (start.is_afresh) {
    join_latest_run(start);
    dropped_records_.erase(start.member);
  }
  const std::int64_t before = records();
  confirm(start.member, start.progress);
  started_.insert(start.member);
  if (records() == before) return;
  // No member relies any longer on the common variables of the records that were dropped.
  prepared_records_ = std::min(prepared_records_, records());
  file_->confirm_records(records());
}

/// Decides which run the member's part belongs to. A member that overwrites a part which it had completed
/// begins a new run, and the other members' old parts do not belong to that run.
void GroupOutput::join_latest_run(const Start& start) {
  const std::vector<std::int32_t> before = runs_of(file_->header());
  const std::int32_t latest = std::ranges::max(before);
  const MemberProgress& own = progress_[start.member];
  const bool begins_run =
      start.overwrites && own.has_fixed == 1 && own.is_closed == 1 && before[start.member] == latest;
  std::vector<std::int32_t> runs = before;
  const std::int32_t run = runs[start.member] = begins_run ? latest + 1 : latest;
  for (const std::int32_t other : started_) {
    if (before[other] == latest) runs[other] = run;
  }
  if (runs == before) return;
  // If the same daemon serves just one member again, that is a repair, and the others stay complete.
  const bool is_repair = start.has_rejoined && std::ranges::count(runs, run) == 1;
  for (std::int32_t other = 0; other < std::ssize(runs) && !is_repair; ++other) {
    MemberProgress theirs = progress_[other];
    if (runs[other] == run || theirs.is_closed == 0 || !has_part(file_->header(), members_[other], theirs))
      continue;
    theirs.is_closed = 0;
    confirm(other, theirs);
  }
  file_->update_attributes(with_runs(file_->header(), runs));
}

void GroupOutput::confirm(std::int32_t member, const MemberProgress& progress) {
  file_->confirm(member, progress);
  progress_[member] = progress;
}

void GroupOutput::grow_to(std::int64_t records) {
  if (records <= prepared_records_) return;
  const PartFiller common(file_->header(), std::nullopt, crew_position_);
  for (; prepared_records_ < records; ++prepared_records_) common.fill(prepared_records_, writer());
}

std::int64_t GroupOutput::records_of_others(std::int32_t member) const {
  std::int64_t most = 0;
  for (std::int32_t other = 0; other < std::ssize(progress_); ++other) {
    if (other != member) most = std::max(most, progress_[other].records);
  }
  return most;
}

bool GroupOutput::has_other_writers(std::int32_t member, std::int32_t variable, std::int64_t record) const {
  const Variable& shared = file_->header().variables[variable];
  if (!owner_of(shared).empty() || sole_writer_of(shared) == members_[member]) return false;
  if (shared.has_records()) return record < records_of_others(member);
  return std::ranges::count(progress_, 1, &MemberProgress::has_fixed) > progress_[member].has_fixed;
}

bool GroupOutput::do_others_end_short(std::int32_t member, std::int64_t record) const {
  if (records_of_others(member) != record + 1) return false;
  const std::vector<std::string> names = members_ending_short(file_->header());
  for (std::int32_t other = 0; other < std::ssize(progress_); ++other) {
    if (other != member && progress_[other].records > record &&
        std::ranges::count(names, members_[other]) == 0)
      return false;
  }
  return true;
}

void GroupOutput::note_ending(std::int32_t member, bool is_short) {
  std::vector<std::string> names = members_ending_short(file_->header());
  if ((std::erase(names, members_[member]) > 0) == is_short) return;
  if (is_short) names.push_back(members_[member]);
  file_->update_attributes(with_members_ending_short(file_->header(), names));
}

/// Drops the other members' values in `record`, because they cover a shorter time than the record is about
/// to.
void GroupOutput::drop_others(std::int32_t member, std::int64_t record) {
  for (std::int32_t other = 0; other < std::ssize(progress_); ++other) {
    MemberProgress theirs = progress_[other];
    if (other == member || theirs.records <= record) continue;
    theirs.records = record;
    theirs.is_closed = 0;
    confirm(other, theirs);
    dropped_records_[other] = record;
    note_ending(other, false);
  }
  file_->confirm_records(records());
  PartFiller(file_->header(), std::nullopt, crew_position_).fill(record, writer());
}

void GroupOutput::write_common(std::int32_t member, std::int32_t variable, std::int64_t record,
                               DeferredWrites& deferred, const std::optional<Comparison>& comparison) {
  const bool has_records = file_->header().variables[variable].has_records();
  const std::string sole_writer = sole_writer_of(file_->header().variables[variable]);
  if (!sole_writer.empty() && sole_writer != members_[member])
    file_->update_attributes(without_sole_writer(file_->header(), variable));
  if (comparison && !comparison->adds_values) return;
  // A merge that fails halfway has added only values that agree, so nothing needs to be overwritten with
  // fill.
  if (comparison && comparison->finds_values) return deferred.merge(variable);
  // A fixed variable that has been acknowledged is never overwritten with fill, because models put the same
  // values again.
  const bool may_wipe = has_records || (!is_inherited_ && !written_fixed_.contains(variable));
  const MemberProgress before = progress_[member];
  const bool is_confirmed = may_wipe && (has_records ? record < records() : has_confirmed_data_);
  if (is_confirmed) {
    MemberProgress noted = before;
    noted.common = variable;
    if (has_records) noted.rewriting = record;
    confirm(member, noted);
  }
  const auto failure = attempt([&] { deferred.replay(variable); });
  if (failure && may_wipe) {
    const PartFiller filler(file_->header(), std::nullopt, crew_position_,
                            [&](std::int32_t each) { return each == variable; });
    if (const auto further_failure =
            attempt([&] { filler.fill(has_records ? std::optional(record) : std::nullopt, writer()); }))
      note_damage(*further_failure);
  }
  if (!failure && !has_records) written_fixed_.insert(variable);
  // The journal must stop marking the variable as being written before another member can rely on it.
  if (const auto further_failure =
          is_confirmed && !damage_ ? attempt([&] { confirm(member, before); }) : std::nullopt)
    note_damage(*further_failure);
  raise_if(failure);
  raise_if(damage_);
}

void GroupOutput::confirm_records(std::int32_t member, std::int64_t records) {
  raise_if(damage_);
  file_->confirm_records(std::max(this->records(), records));
  has_confirmed_data_ = true;
  confirm(member, {.records = records, .has_fixed = 1});
}

void GroupOutput::close(std::int32_t member, bool has_started) {
  writers_.erase(member);
  raise_if(damage_);
  if (!has_started) return;
  MemberProgress own = progress_[member];
  // A frame that was refused may have half replaced a record.
  if (const std::int64_t record = std::exchange(own.rewriting, -1); record >= 0)
    PartFiller(file_->header(), member, crew_position_).fill(record, writer());
  own.is_closed = lost_.contains(member) || dropped_records_.contains(member) ? 0 : 1;
  confirm(member, own);
}

void GroupOutput::note_damage(const Failure& failure) {
  keep_first(damage_, Failure{failure.code, cat("it is left as ", quote(path_ + ".partial"),
                                                " for 'sluice recover', because ", failure.message)});
}

void GroupOutput::park() {
  const std::unique_ptr<GroupFile> file = std::move(file_);
  if (!has_confirmed_data_) {
    started_.clear();
    attempt([&] { file->discard(); });
    return;
  }
  proposal_ = {.options = proposal_.options};
  prepared_records_ = std::min(prepared_records_, records());
  if (const auto failure = attempt([&] { parked_ = file->park(); })) note_damage(*failure);
}

bool GroupOutput::finalize(std::int64_t most_bytes) {
  if (!file_ && !parked_ && !damage_) return true;
  reopen();
  if (!has_confirmed_data_ || (replaces_another_ && !has_values_)) {
    attempt([&] { file_->discard(); });
    return true;
  }
  if (finalized_.empty() && file_->header().options.format == Format::netcdf4) {
    // After a failed write, such a file takes no changes until it has been opened again.
    park();
    reopen();
  }
  if (finalized_.empty()) finalized_ = progress_;
  for (std::int32_t member = 0; member < std::ssize(members_); ++member) {
    MemberProgress& own = finalized_[member];
    if (own.has_fixed == 1 && own.rewriting < 0 && own.records >= records()) continue;
    const PartFiller filler(file_->header(), member, crew_position_);
    while (const auto size_bytes = filler.fill_next(own, records(), writer())) {
      most_bytes -= *size_bytes + 64 * kib;  // Even the smallest write takes a collective call.
      if (most_bytes <= 0) return false;
    }
  }
  file_->update_attributes(with_progress(file_->header(), progress_, records()));
  file_->confirm_records(records());
  file_->publish();
  return true;
}

}  // namespace sluice::internal::daemon
