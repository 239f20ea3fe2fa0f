#include "client/context/frames.hpp"

#include <utility>

#include "protocol/limits.hpp"
#include "protocol/schema_rules.hpp"

namespace sluice::client {

Collection& Frames::definitions() {
  if (in_frame_) {
    throw Error(Code::out_of_order, "collection ", quote(name()),
                " has an open frame; change its definitions after sluice_commit, or before sluice_begin");
  }
  return collection_;
}

void Frames::begin(const std::string& path, std::int64_t record) {
  if (in_frame_) throw Error(Code::out_of_order, "it has an open frame; call sluice_commit first");
  std::optional<Schema> changed = collection_.changed_schema();
  const Schema& schema = changed ? *changed : schema_.value();
  if (!schema.has_records() && record <= 0 && record >= next_record) {
    record = 0;
  } else if (!schema.has_records()) {
    throw Error(Code::invalid, "it has no record variable, so it cannot have record ", record);
  } else if (record != next_record && (record < 0 || record >= limits::records)) {
    throw Error(Code::invalid, "the record must be SLUICE_NEXT or from 0 to ", limits::records - 1, ", not ",
                record);
  }
  if (path == path_ && changed && schema_) {
    if (const auto change = structural_change(*schema_, *changed)) {
      throw Error(Code::out_of_order, *change, " since ", quote(path), " was begun; that needs a new file");
    }
  }
  if (path != path_) {
    if (!path_.empty()) close_file();
    path_ = path;
    frames_in_file_ = 0;
    ++files_;
  }
  if (changed) {
    collection_.adopt();
    schema_ = changed;
  }
  stager_.flush();
  pipeline_.send({.call = Begin{collection_.id(), path, record, std::move(changed)}});
  ++frames_;
  ++frames_in_file_;
  in_frame_ = true;
  is_spoiled_ = false;
}

void Frames::check_put(const Member& member, std::int64_t count) const {
  if (!in_frame_)
    throw Error(Code::out_of_order, "collection ", quote(name()),
                " has no open frame; call sluice_begin first");
  if (member.put_in_frame == frames_)
    throw Error(Code::out_of_order, "it has already been put in this frame");
  const std::int64_t expected = member.target.packer->count();
  const bool is_ignored = member.variable.layout == no_layout && expected == 0;
  if (count != expected && !is_ignored) {
    throw Error(Code::invalid, "count is ", count, ", but this rank's array has ", expected,
                " elements, halos included");
  }
}

void Frames::note_put(Member& member) const {
  member.put_in_frame = frames_;
  member.put_in_file = files_;
}

void Frames::put(Member& member, Type type, const std::byte* data, std::optional<Extent> lent) {
  const Conversion convert(type, member.variable.type, member.fill.data());
  if (member.is_remembered()) {
    Bytes values(member.target.packer->count() * convert.to_bytes());
    convert(data, 1, member.target.packer->count(), values.data());
    member.remembered = std::move(values);
  }
  note_put(member);
  if (is_spoiled_) {
    stager_.turn_to(collection_.id());  // Other collections' rounds must still end where the other ranks' do.
  } else if (lent) {
    stager_.put_lent(member.target, *lent);
  } else {
    stager_.put(member.target, data, convert);
  }
}

void Frames::spoil(Member* member, const Failure& failure) {
  if (!in_frame_) return;
  if (member != nullptr) note_put(*member);
  stager_.turn_to(collection_.id());
  stager_.drop();
  if (!std::exchange(is_spoiled_, true))
    pipeline_.send({.call = Spoil{collection_.id()}, .failure = failure});
}

void Frames::repeat(const Member& member) {
  const std::int64_t count = member.target.packer->count();
  Bytes missing;  // If rank 0's only put failed.
  if (member.remembered.empty()) {
    missing.resize(count * member.target.geometry.element_bytes);
    protocol::repeat(member.fill, count, missing.data());
  }
  stager_.put(member.target, member.remembered.empty() ? missing.data() : member.remembered.data(),
              Conversion(member.variable.type, member.variable.type, member.fill.data()));
}

Ticket Frames::commit() {
  if (!in_frame_) throw Error(Code::out_of_order, "it has no open frame; call sluice_begin first");
  if (frames_in_file_ == 1) {
    for (Member& member : collection_.members()) {
      if (!member.is_remembered() || member.put_in_file == 0 || member.put_in_file == files_) continue;
      if (!is_spoiled_) repeat(member);
      note_put(member);
    }
  }
  return end_frame(false);
}

Ticket Frames::end_frame(bool discard) {
  in_frame_ = false;
  stager_.flush();
  return pipeline_.send_for_ticket({.call = Commit{collection_.id(), discard}});
}

Ticket Frames::close_file() {
  if (in_frame_) throw Error(Code::out_of_order, "it has an open frame; call sluice_commit first");
  if (path_.empty()) throw Error(Code::out_of_order, "it has no open file");
  // The frame that carried the remembered variables may have failed, and ranks learn that at different
  // times. So all send them once more.
  for (const Member& member : collection_.members()) {
    if (frames_in_file_ > 1 && member.is_remembered() && member.put_in_file == files_) repeat(member);
  }
  path_.clear();
  stager_.flush();
  return pipeline_.send_for_ticket({.call = Close{collection_.id()}});
}

void Frames::wind_up() {
  if (in_frame_) end_frame(true);
  if (!path_.empty()) close_file();
}

}  // namespace sluice::client
