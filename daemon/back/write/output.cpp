#include "daemon/back/write/output.hpp"

#include <algorithm>
#include <utility>

#include "daemon/back/write/record_times.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/model/schema_rules.hpp"
#include "protocol/text/notation.hpp"

namespace sluice::internal::daemon {

Failure Output::with_location(const Failure& failure, std::optional<std::int64_t> record) const {
  return {failure.code, cat("file ", quote(path_),
                            record && schema_->has_records() ? cat(", record ", index_text(*record)) : "",
                            ": ", failure.message)};
}

template <class Predicate>
void Output::fill(File& file, std::int64_t record, const Predicate& wanted) {
  std::vector<std::int32_t> variables;
  for (std::int32_t i = 0; i < std::ssize(file.schema->variables); ++i) {
    if (wanted(i, file.schema->variables[i].has_records())) variables.push_back(i);
  }
  write_fill(*file.schema, variables, record, crew_position_,
             [&](std::span<const Write> batch) { file.file->write(batch); });
}

void Output::fill_skipped_records(File& file, std::int64_t record) {
  for (std::int64_t skipped = file.records; file.schema->has_records() && skipped < record; ++skipped)
    fill(file, skipped, [](std::int32_t, bool has_records) { return has_records; });
}

void Output::open(std::optional<std::int64_t> resumed_records) {
  auto opened = opener_(path_, *schema_, resumed_records);
  if (!opened) return;
  const auto inherited = opened->inherited_records();
  File& file = file_.emplace(
      File{std::move(opened), schema_, inherited.value_or(0), inherited.value_or(0), inherited.has_value()});
  for (std::int32_t i = 0; inherited && i < std::ssize(schema_->variables); ++i) file.has_values.insert(i);
}

void Output::begin(const Begin& begin) {
  if (begin.schema) schema_ = std::make_shared<const Schema>(*begin.schema);
  Frame& frame = frame_.emplace(Frame{begin.time_values});
  failure_.reset();
  if (!file_) {
    path_ = begin.path;
    // A frame that followed a failure to continue the file would begin a new one, and replace it.
    if (begin.resumed_records) resume_failure_.reset();
    failure_ = resume_failure_ ? resume_failure_ : attempt([&] { open(begin.resumed_records); });
    if (begin.resumed_records) resume_failure_ = failure_;
    // A member's records must line up with the others', even if the file could not be opened for its first
    // frames.
    if (file_) file_->next_record += std::exchange(missed_frames_, 0);
    if (!file_ && !begin.resumed_records && !schema_->options.group.empty() && begin.record == next_record)
      ++missed_frames_;
  }
  if (file_ && !begin.resumed_records)
    failure_ = attempt([&] { begin_in_file(*file_, frame, begin.record); });
}

void Output::begin_in_file(File& file, Frame& frame, std::int64_t wanted) {
  // A frame that fails still uses up its record, so that later ones keep their places.
  if (wanted != no_record) frame.record = wanted == next_record ? file.next_record++ : wanted;
  const std::int64_t record = frame.record.value_or(file.records);
  raise_if(file.damage);
  raise_if(file.refusal);
  if (record < 0 || record >= limits::records)
    throw Error(Code::limit, "the limit is ", limits::records, " records");
  if (file.schema != schema_) {
    if (const auto change = structural_change(*file.schema, *schema_))
      throw Error(Code::out_of_order, *change);
    file.file->update_attributes(*schema_);
    file.schema = schema_;
  }
  file.file->begin(record);
  if (frame.record) file.next_record = std::max(file.next_record, record + 1);
  fill_skipped_records(file, record);
  frame.has_begun_in_file = true;
}

std::optional<Output::Committed> Output::committed(const std::string& path) const {
  if (!file_ || !file_->is_confirmed || file_->damage || file_->file->path() != path) return std::nullopt;
  return Committed{file_->file->partial_path(), file_->records};
}

void Output::note_put(Frame& frame, std::int32_t variable, const std::optional<Hyperslab>& within) const {
  const bool is_first = frame.put.insert(variable).second;
  if (!within) frame.gaps.erase(variable);
  if (within && is_first) frame.gaps[variable] = {Hyperslab::of(schema_->variables[variable].record_shape())};
  if (within && frame.gaps.contains(variable)) subtract(frame.gaps[variable], *within);
}

void Output::round(const Round& round, const std::function<void(const RoundTarget&)>& write_batches) {
  if (!file_ || failure_ || file_->damage || file_->refusal || file_->schema != schema_) return;
  for (const Slab& slab : round.slabs) {
    // Between frames, the only rounds are of the fixed variables that the client remembers, and sends again
    // before a close.
    if (!frame_ && schema_->variables[slab.variable].has_records()) return;
    if (frame_) note_put(*frame_, slab.variable, round.within);
  }
  failure_ = attempt([&] {
    OutputFile& file = *file_->file;
    std::unique_ptr<FixedWrites> between_frames;
    auto& fixed = frame_ ? frame_->fixed_writes : between_frames;
    if (!fixed && file.inherited_records() > 0 && schema_->options.group.empty())
      fixed = std::make_unique<FixedWrites>(file, *schema_);
    const auto is_fixed = [&](const Slab& slab) { return !schema_->variables[slab.variable].has_records(); };
    const bool may_defer = fixed && std::ranges::any_of(round.slabs, is_fixed);
    // Until the file has taken one frame, it may yet refuse the whole run.
    write_batches(
        {fixed ? fixed->writer_for(round, !file_->has_good_frame) : [&](auto batch) { file.write(batch); },
         frame_ ? frame_->record.value_or(0) : 0, may_defer ? ByteOrder::host : file.fastest_order()});
    if (frame_) return;
    if (fixed) write_fixed(*file_, *fixed);
    std::set<std::int32_t> variables;
    for (const Slab& slab : round.slabs) variables.insert(slab.variable);
    file.accept(variables);
  });
}

/// Confirms the fixed variables, and `record` if one is given.
void Output::confirm_records(File& file, std::optional<std::int64_t> record) {
  const std::int64_t records =
      record && file.schema->has_records() ? std::max(file.records, *record + 1) : file.records;
  file.file->confirm_records(records);
  file.records = records;
  file.is_confirmed = true;
}

/// Checks that time still rises in the first frame that is appended. A group's file is skipped, because
/// MemberFile checks the time of every frame.
void Output::check_appended_time(File& file, const Frame& frame) const {
  const std::int64_t record = frame.record.value_or(0);
  const std::int64_t found_records = file.file->inherited_records().value_or(0);
  if (file.has_good_frame || found_records == 0 || record < found_records || !schema_->options.group.empty())
    return;
  const auto axis = TimeAxis::of(*schema_);
  if (!axis || !frame.put.contains(axis->time)) return;
  file.refusal =
      check_time_rises(*file.file, *schema_, axis->time,
                       read_record(*file.file, *schema_, axis->time, record), record, found_records);
  raise_if(file.refusal);
}

void Output::write_fixed(File& file, FixedWrites& writes) {
  file.refusal = writes.compare_coordinates();
  raise_if(file.refusal);
  writes.write();
}

/// Fills what the frame has not put, and confirms the frame.
void Output::complete(File& file, const Frame& frame) {
  const std::int64_t record = frame.record.value_or(0);
  fill(file, record, [&](std::int32_t variable, bool has_records) {
    return !frame.put.contains(variable) && (has_records ? frame.record.has_value() : !file.is_confirmed);
  });
  for (const auto& [variable, gaps] : frame.gaps) {
    if (file.is_confirmed && !file.schema->variables[variable].has_records()) continue;
    for (const Hyperslab& gap : gaps) {
      write_fill(
          *file.schema, {variable}, record, crew_position_,
          [&](std::span<const Write> batch) { file.file->write(batch); }, gap);
    }
  }
  check_appended_time(file, frame);
  if (frame.fixed_writes) write_fixed(file, *frame.fixed_writes);
  file.file->accept(frame.put);
  confirm_records(file, frame.record);
}

void Output::write_time_values(File& file, const Frame& frame) const {
  std::vector<Write> batch;
  std::set<std::int32_t> variables;
  for (const auto& [variable, values] : frame.time_values) {
    const Range whole{0, schema_->variables[variable].geometry().elements()};
    if (crew_position_.index == 0)
      batch.push_back({variable, frame.record.value_or(0), whole, values.data()});
    variables.insert(variable);
  }
  file.file->write(batch);
  file.file->accept(variables);
}

/// Overwrites a failed frame with fill. A discarded frame is dropped instead, if it is the file's last.
void Output::undo(File& file, const Frame& frame, bool discard) {
  const std::int64_t record = frame.record.value_or(0);
  const bool is_new = record >= file.records;
  file.file->reject();
  // The whole file is about to be removed.
  if (discard && !file.has_committed_frame && !file.is_confirmed) return;
  const bool stays = !(discard || file.refusal) || !is_new;
  // A fixed variable that has been acknowledged is not overwritten with fill, because models put the same
  // values again.
  const auto is_half_written = [&](std::int32_t variable) {
    return frame.put.contains(variable) && !schema_->variables[variable].has_records() &&
           !file.has_values.contains(variable);
  };
  const auto failure = attempt([&] {
    // Rejecting the frame may have dropped the fill that was written when it began.
    if (stays && frame.record) fill_skipped_records(file, record);
    fill(file, record, [&](std::int32_t variable, bool has_records) {
      return has_records ? stays && frame.record : !file.is_confirmed || is_half_written(variable);
    });
    if (stays && !frame.time_values.empty()) write_time_values(file, frame);
    confirm_records(file, stays ? frame.record : std::nullopt);
  });
  if (failure && file.is_confirmed && (!is_new || std::ranges::any_of(frame.put, is_half_written))) {
    file.damage = {failure->code, cat("it was left as ", quote(path_ + ".partial"),
                                      " for 'sluice recover', because a failed frame could not be filled: ",
                                      failure->message)};
  }
}

std::optional<Failure> Output::commit(const std::optional<Failure>& failed, bool discard) {
  if (!frame_) return Failure{Code::out_of_order, "there is no frame to commit"};
  const Frame frame = std::move(*frame_);
  frame_.reset();
  std::optional<Failure> failure = std::exchange(failure_, std::nullopt);
  keep_first(failure, failed);
  if (discard) {
    keep_first(failure, Failure{Code::out_of_order, cat("a frame of collection ", quote(schema_->name),
                                                        " was never committed, and has been discarded")});
  }
  if (file_ && frame.has_begun_in_file) {
    File& file = *file_;
    if (!failure) failure = attempt([&] { complete(file, frame); });
    if (failure) {
      undo(file, frame, discard);
    } else {
      file.has_values.insert(frame.put.begin(), frame.put.end());
      file.has_good_frame = true;
    }
    file.has_committed_frame = file.has_committed_frame || !discard;
  }
  if (!failure) return std::nullopt;
  failure = with_location(*failure, frame.record);
  keep_first(first_failure_, failure);
  return failure;
}

std::optional<Failure> Output::close() {
  if (frame_) commit(std::nullopt, true);
  missed_frames_ = 0;
  resume_failure_.reset();
  std::optional<Failure> failure = std::exchange(failure_, std::nullopt);
  // If no file results, the cause is whatever failed its frames. With the same message, the two count as one
  // report.
  std::optional<Failure> cause = std::exchange(first_failure_, std::nullopt);
  if (!file_) return cause;
  const File file = std::move(*file_);
  file_.reset();
  if (file.damage) return with_location(*file.damage, std::nullopt);
  const bool has_no_good_frame = !file.is_confirmed || !file.has_committed_frame ||
                                 (!file.has_good_frame && file.file->replaces_another());
  if (has_no_good_frame && !file.file->inherited_records()) {
    attempt([&] { file.file->discard(); });
    return cause;
  }
  keep_first(failure, attempt([&] { file.file->publish(); }));
  if (!failure) return std::nullopt;
  return with_location(*failure, std::nullopt);
}

}  // namespace sluice::internal::daemon
