#include "client/context/collection_writer.hpp"

#include <utility>

#include "protocol/base/limits.hpp"
#include "protocol/model/schema_rules.hpp"
#include "protocol/platform/os/path.hpp"
#include "protocol/text/notation.hpp"

namespace sluice::internal::client {

void check_count(const Target& target, std::int64_t count) {
  const std::int64_t expected = target.packer->count();
  const bool is_ignored = target.cells->id == no_layout && expected == 0;
  if (count != expected && !is_ignored) {
    throw Error(Code::invalid, "count is ", count, ", but this rank's array has ", expected,
                " elements, halos included", expected > 1 ? ", in " + target.packer->shape().text() : "");
  }
}

void check_data(const Target& target, const void* data) {
  if (data == nullptr && target.packer->count() > 0) throw Error(Code::invalid, "data is NULL");
}

Collection& CollectionWriter::definitions() {
  if (in_frame_) {
    throw Error(Code::out_of_order, "collection ", quote(name()),
                " has an open frame; change its definitions after sluice_commit, or before sluice_begin");
  }
  return collection_;
}

void CollectionWriter::begin(const std::string& path, std::int64_t record, const TimeCoordinates& time_values,
                             std::optional<std::int64_t> resumed_records) {
  if (in_frame_) throw Error(Code::out_of_order, "it has an open frame; call sluice_commit first");
  std::optional<Schema> changed = collection_.changed_schema();
  const Schema& schema = changed ? *changed : schema_.value();
  has_record_ = record != no_record || !collection_.group().empty();
  if (!schema.has_records() && record <= 0 && record >= next_record) {
    record = 0;
  } else if (!schema.has_records()) {
    throw Error(Code::invalid, "it has no record variable, so it cannot have record ", index_text(record));
  } else if (has_record_ && record != next_record && (record < 0 || record >= limits::records)) {
    throw Error(Code::invalid, "the record must be SLUICE_NEXT or from ", index_text(0), " to ",
                index_text(limits::records - 1), ", not ", index_text(record));
  }
  if (path == path_ && changed && schema_) {
    if (const auto change = structural_change(*schema_, *changed)) {
      throw Error(Code::out_of_order, *change, " since ", quote(path), " was begun; that needs a new file");
    }
  }
  if (path != path_) {
    if (!path_.empty()) close_file();
    path_ = path;
    sent_path_ = collection_.group().empty() ? path : os::canonical_path(path);
    frames_in_file_ = 0;
    ++files_;
  }
  if (changed) {
    collection_.mark_schema_sent();
    schema_ = changed;
  }
  Begin call{collection_.id(), sent_path_, record, std::move(changed), resumed_records};
  for (const auto& [item, values] : time_values) call.time_values.push_back({item->target.variable, values});
  stager_.send(std::move(call));
  ++frames_;
  ++frames_in_file_;
  in_frame_ = true;
  frame_has_failed_ = false;
}

void CollectionWriter::require_frame() const {
  if (!in_frame_)
    throw Error(Code::out_of_order, "collection ", quote(name()),
                " has no open frame; call sluice_begin first");
}

void CollectionWriter::require_frame_for(const Item& item) const {
  require_frame();
  if (item.variable.has_records() && !has_record_)
    throw Error(Code::invalid, "its frame has no record; begin it with SLUICE_NEXT or a record's index");
}

void CollectionWriter::check_put(const Item& item, std::int64_t count) const {
  require_frame_for(item);
  if (item.put_in_frame == frames_) throw Error(Code::out_of_order, "it has already been put in this frame");
  check_count(item.target, count);
}

void CollectionWriter::mark_put(Item& item) const {
  item.put_in_frame = frames_;
  item.put_in_file = files_;
}

void CollectionWriter::put(Item& item, Type type, const std::byte* data, std::optional<Extent> reserved) {
  const Conversion convert(type, item.variable.type, item.fill.data());
  if (item.is_remembered()) {
    Bytes values(item.target.packer->count() * convert.to_bytes());
    convert(data, 1, item.target.packer->count(), values.data());
    item.remembered = std::move(values);
  }
  mark_put(item);
  if (reserved) return stager_.put_reserved(item.target, *reserved);
  stage(item.target, data, convert);
}

void CollectionWriter::stage(const Target& target, const std::byte* data, const Conversion& convert) {
  // Even in a failed frame, other collections' rounds must end at the same point as on the other ranks.
  frame_has_failed_ ? stager_.switch_to(collection_.id()) : stager_.put(target, data, convert);
}

void CollectionWriter::put_hyperslab(Item& item, std::span<const Selection> selections, Type type,
                                     const std::byte* data, Lengths lengths) {
  require_frame_for(item);
  const Variable& variable = item.variable;
  const Hyperslab part = Hyperslab::of(variable.record_shape(), selections);
  const Variable narrow = narrowed(variable, part);
  Target target = item.target;
  target.geometry = narrow.geometry();
  if (target.geometry.cells != item.target.geometry.cells) {
    throw Error(Code::invalid, "a hyperslab must be whole along the layout's dimensions ",
                describe(target.cells->dimensions));
  }
  target.packer = item.layout.packer_for(narrow);
  target.within = part;
  check_count(target, count_elements(lengths));
  target.packer->shape().check(lengths);
  check_data(target, data);
  const Conversion convert(type, variable.type, item.fill.data());
  if (!item.is_remembered()) return stage(target, data, convert);

  Bytes values = item.remembered_or_fill();
  for (const auto& [first, length] :
       values.empty() ? std::vector<Range>{} : part.rows(variable.record_shape())) {
    convert(data, 1, length, &values[first * convert.to_bytes()]);
    data += length * convert.from_bytes();
  }
  item.remembered = std::move(values);
  mark_put(item);
  target = item.target;
  target.within = Hyperslab::of(variable.record_shape());
  stage(target, item.remembered.data(), Conversion(variable.type, variable.type, item.fill.data()));
}

void CollectionWriter::fail_open_frame(Item* item, const Failure& failure) {
  if (!in_frame_) return;
  if (item != nullptr) mark_put(*item);
  stager_.switch_to(collection_.id());
  stager_.drop();
  if (!std::exchange(frame_has_failed_, true)) stager_.send(FailFrame{collection_.id(), {failure}});
}

void CollectionWriter::repeat(const Item& item) {
  stager_.put(item.target, item.remembered_or_fill().data(),
              Conversion(item.variable.type, item.variable.type, item.fill.data()));
}

Ticket CollectionWriter::commit() {
  if (!in_frame_) throw Error(Code::out_of_order, "it has no open frame; call sluice_begin first");
  if (frames_in_file_ == 1) {
    for (Item& item : collection_.items()) {
      if (!item.is_remembered() || item.put_in_file == 0 || item.put_in_file == files_) continue;
      if (!frame_has_failed_) repeat(item);
      mark_put(item);
    }
  }
  return end_frame(false);
}

Ticket CollectionWriter::end_frame(bool discard) {
  in_frame_ = false;
  return stager_.send_for_ticket(Commit{collection_.id(), discard});
}

Ticket CollectionWriter::close_file() {
  if (in_frame_) throw Error(Code::out_of_order, "it has an open frame; call sluice_commit first");
  if (path_.empty()) throw Error(Code::out_of_order, "it has no open file");
  // The frame that carried the remembered variables may have failed, and ranks learn that at different
  // times. So all send them once more.
  for (const Item& item : collection_.items()) {
    if (frames_in_file_ > 1 && item.is_remembered() && item.put_in_file == files_) repeat(item);
  }
  path_.clear();
  return stager_.send_for_ticket(Close{collection_.id()});
}

void CollectionWriter::close_all() {
  if (in_frame_) end_frame(true);
  if (!path_.empty()) close_file();
}

}  // namespace sluice::internal::client
