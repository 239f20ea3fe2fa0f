#include "daemon/storage/disk/partial_file.hpp"

#include <fcntl.h>

#include <cmath>
#include <numeric>
#include <utility>

#include "daemon/core/files/append_rules.hpp"
#include "daemon/storage/disk/deferred_disk_writes.hpp"
#include "daemon/storage/disk/recovery.hpp"
#include "protocol/model/conversion.hpp"
#include "protocol/model/schema_rules.hpp"
#include "protocol/platform/os/identity.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::daemon {
namespace {

/// An older file may be in a format that cannot hold the collection's attributes.
void check_all_attributes(const Schema& header) {
  for (const Attribute& attribute : header.attributes) check_attribute(attribute, header.options.format);
  for (const Variable& variable : header.variables) {
    for (const Attribute& attribute : variable.attributes) check_attribute(attribute, header.options.format);
  }
}

}  // namespace

/// Keeps the FileTransaction, and with it the ownership of the file, but nothing that grows with the file's
/// header.
class PartialFile::Parked final : public ParkedFile {
 public:
  explicit Parked(const PartialFile& file)
      : crew_setup_(file.crew_setup_),
        path_(file.names_.final),
        options_(file.schema_.options),
        transaction_(file.transaction_) {}

  std::unique_ptr<GroupFile> reopen() override {
    auto file = std::make_unique<PartialFile>(crew_setup_, path_, Schema{.options = options_});
    file->names_.final = path_;
    file->transaction_ = transaction_;
    file->is_suspended_ = true;
    file->activate();
    file->records_ = file->file().records();
    file->use_header(file->file().schema());
    return file;
  }

 private:
  CrewSetup& crew_setup_;
  std::string path_;
  FileOptions options_;
  std::shared_ptr<FileTransaction> transaction_;
};

PartialFile::PartialFile(CrewSetup& crew_setup, std::string path, Schema schema)
    : crew_setup_(crew_setup),
      crew_(crew_setup.crew),
      path_(std::move(path)),
      schema_(std::move(schema)),
      hints_(with_small_buffer(schema_.options.hints)),
      memory_(OpenFileMemory::of(schema_, hints_)) {}

PartialFile::~PartialFile() {
  const auto guard = watch("closing");
  crew_setup_.open_files.forget(*this);
  file_.reset();
  transaction_.reset();
}

/// Starts the watchdog for one step. A step that copies `size_bytes` gets more time for each GiB.
os::Watchdog::Guard PartialFile::watch(std::string_view activity, std::int64_t size_bytes) const {
  return {crew_setup_.watchdog, crew_setup_.time_limit * (1 + size_bytes / gib),
          cat(activity, ' ', quote(path_), ", where the file system or MPI-IO does not return")};
}

FormatFile& PartialFile::file() const {
  if (!file_)
    throw Error(Code::io, "it could not be opened again; run 'sluice recover' on its .partial file");
  return *file_;
}

std::string PartialFile::contents() const {
  const auto& variables = schema_.variables;
  if (variables.empty()) return "the header";
  return cat("variable ", quote(variables.front().name),
             variables.size() > 1 ? cat(" and ", variables.size() - 1, " more") : "");
}

template <class Step>
void PartialFile::on_first_back(const Step& step) {
  crew_.together([&] {
    if (transaction_) step(*transaction_);
  });
}

void PartialFile::use_header(Schema header) {
  const Format format = header.options.format;
  header.name = "group";
  header.options = schema_.options;
  header.options.format = format;
  schema_ = std::move(header);
  positions_.resize(schema_.variables.size());
  std::iota(positions_.begin(), positions_.end(), 0);
}

void PartialFile::open(std::optional<std::int64_t> resumed_records) {
  FileOptions options = schema_.options;
  const bool resumes = resumed_records || (is_shared() && options.existing == Existing::resume);
  if (resumes) options.existing = Existing::append;
  struct FoundFile {
    std::string final;
    bool exists = false;
  } found;
  crew_setup_.open_files.require_room(memory_.base_bytes);
  activate();
  {
    const auto guard = watch("opening");
    crew_.together([&] {
      if (crew_.rank() != 0) return;
      if (resumes) recover_to_resume(path_, resumed_records);
      transaction_ = std::make_shared<FileTransaction>(path_, options);
      found = {transaction_->names().final, transaction_->found_file()};
    });
    found = decode<FoundFile>(crew_.broadcast(encode(found), 0));
  }
  names_.final = found.final;
  if (resumed_records || (found.exists && options.existing == Existing::append))
    return open_existing(resumed_records);
  const auto guard = watch("creating");
  replaces_another_ = found.exists;
  auto draft = create_draft(schema_);
  on_first_back([&](FileTransaction& transaction) {
    if (is_shared()) transaction.write_member_entries(progress_of(schema_, 0));
    transaction.adopt_draft();
  });
  draft->note_rename(names_.partial());
  use_file(std::move(draft));
  positions_.resize(schema_.variables.size());
  std::iota(positions_.begin(), positions_.end(), 0);
}

std::unique_ptr<FormatFile> PartialFile::create_draft(Schema header) const {
  header.options.hints = hints_;
  return create_file(crew_, names_.draft(), header);
}

void PartialFile::use_file(std::unique_ptr<FormatFile> file) {
  file_ = std::move(file);
  if (transaction_) file_->use_undo_log(transaction_->undo_log());
}

void PartialFile::suspend() {
  if (!file_) return;
  // A frame may be open, so nothing is cut off.
  suspension_failure_ = attempt([&] {
    drop_failed_writes();
    const auto guard = watch("closing");
    file_->commit(false);
    close(std::max({file_->records(), records_, begun_records_}));
  });
  is_suspended_ = true;
  file_.reset();
  frames_since_opening_ = 0;
  if (transaction_) transaction_->suspend();
}

void PartialFile::activate() {
  raise_if(suspension_failure_);
  crew_setup_.open_files.use(*this, memory_.after(frames_since_opening_));
  if (!is_suspended_) return;
  const auto guard = watch("opening");
  on_first_back([](FileTransaction& transaction) { transaction.resume(); });
  reopen();
  is_suspended_ = false;
  // An older file may state fewer significant digits than the collection asks for.
  if (inherited_records_) update_attributes(Schema(schema_));
}

/// The format's library opens the file by name, so this checks that the name has not passed to another job's
/// file.
void PartialFile::reopen() {
  require_ownership();
  auto file = open_file(crew_, names_.partial(), Access::write, hints_);
  require_ownership();
  use_file(std::move(file));
  memory_ = OpenFileMemory::of(file_->schema(), hints_);
}

void PartialFile::require_ownership() {
  on_first_back([](const FileTransaction& transaction) { transaction.require_ownership(); });
}

/// Opens a file to append to it. The file keeps its name and its contents until it is known to match the
/// schema.
void PartialFile::open_existing(std::optional<std::int64_t> resumed_records) {
  std::int64_t expected_bytes = 0;
  Schema header;
  {
    const auto guard = watch("opening");
    const auto existing = open_file(crew_, names_.final, Access::read, hints_);
    if (is_shared() && members_of(existing->schema()) != members_of(schema_)) {
      throw Error(Code::mismatch, "cannot continue it: its members are [",
                  some_of(members_of(existing->schema())), "], but the group's are [",
                  some_of(members_of(schema_)), ']');
    }
    if (is_shared()) use_header(existing->schema());
    // A restored run may write more variables than it did before its checkpoint.
    header = resumed_records ? with_new_variables(existing->schema(), schema_) : existing->schema();
    positions_ = match_variables(schema_, header);
    if (!resumed_records) require_same_meaning(schema_, existing->schema(), positions_);
    check_all_attributes(with_attributes(header, positions_, schema_, schema_));
    records_ = resumed_records.value_or(existing->records());
    if (records_ > existing->records()) {
      throw Error(Code::mismatch, "cannot continue it: it has ", existing->records(), " of the ", records_,
                  " records that the checkpoint counts on");
    }
    // Opening a NetCDF-4 file has checked its size.
    if (existing->schema().options.format != Format::netcdf4) expected_bytes = existing->size_bytes(records_);
  }
  const auto guard = watch("opening");
  on_first_back([&](FileTransaction& transaction) {
    const std::int64_t size_bytes = os::Descriptor::open(names_.final, O_RDWR).size_bytes();
    if (round_up(size_bytes, 4) < expected_bytes) {
      throw Error(Code::mismatch, "cannot append: it has ", size_bytes, " bytes, but its header promises ",
                  expected_bytes);
    }
    std::vector<MemberProgress> members =
        is_shared() ? progress_of(schema_, records_) : std::vector<MemberProgress>{};
    for (MemberProgress& member : members) member.has_fixed = 1;
    transaction.write_member_entries(members);
    transaction.adopt_existing(records_);
  });
  inherited_records_ = records_;
  const auto failure = attempt([&] {
    reopen();
    if (header.variables.size() > file().schema().variables.size()) add_filled_variables(header);
    update_attributes(Schema(schema_));
  });
  if (!failure) return;
  file_.reset();
  on_first_back([](FileTransaction& transaction) { transaction.publish(); });
  throw Error(*failure);
}

void PartialFile::update_attributes(const Schema& schema) {
  activate();
  const Schema wanted = with_attributes(file().schema(), positions_, schema_, schema);
  if (wanted != file().schema()) {
    check_all_attributes(wanted);
    drop_failed_writes();
    file().has_room_for(wanted) ? rewrite_header(wanted) : rewrite_copy(wanted, [](const Writer&) {});
  }
  schema_ = schema;
}

void PartialFile::extend(const Schema& wanted, const std::function<void(const Writer&)>& fill) {
  activate();
  Schema header = with_attributes(file().schema(), positions_, schema_, wanted);
  header.dimensions = wanted.dimensions;
  header.variables.insert(header.variables.end(), wanted.variables.begin() + std::ssize(positions_),
                          wanted.variables.end());
  grow_header(header, fill);
  use_header(wanted);
}

void PartialFile::add_filled_variables(const Schema& header) {
  std::vector<std::int32_t> fixed;
  std::vector<std::int32_t> recorded;
  for (auto i = static_cast<std::int32_t>(file().schema().variables.size()); i < std::ssize(header.variables);
       ++i)
    (header.variables[i].has_records() ? recorded : fixed).push_back(i);
  const CrewPosition position{crew_.rank(), crew_.size()};
  grow_header(header, [&](const Writer& write) {
    write_fill(header, fixed, 0, position, write);
    for (std::int64_t record = 0; record < records_; ++record)
      write_fill(header, recorded, record, position, write);
  });
}

void PartialFile::grow_header(const Schema& header, const std::function<void(const Writer&)>& fill) {
  if (!file().has_room_for(header)) {
    rewrite_copy(header, fill);
  } else if (const auto failure = attempt([&] {
               rewrite_header(header);
               fill([&](std::span<const Write> batch) { file().write(batch); });
             })) {
    file_.reset();
    throw Error(*failure);
  }
  memory_ = OpenFileMemory::of(file().schema(), hints_);
}

void PartialFile::rewrite_header(const Schema& wanted) {
  const auto guard = watch("changing the header of");
  std::string saved;
  on_first_back(
      [&](FileTransaction& transaction) { saved = transaction.save_header(file().header_bytes()); });
  const auto failure = attempt([&] {
    file().redefine(wanted);
    file().commit(schema_.options.sync);
  });
  // NetCDF-4 has its own undo log. If a header cannot be restored here, the file is left for recovery.
  if (failure && !is_netcdf4()) {
    attempt([&] {
      file_.reset();
      on_first_back([&](const FileTransaction& transaction) { transaction.restore_header(saved); });
      reopen();
    });
  }
  raise_if(failure);
  on_first_back([](FileTransaction& transaction) { transaction.forget_header(); });
}

std::unique_ptr<FormatFile> PartialFile::copy_to_draft(const Schema& wanted, std::int64_t records) {
  if (wanted.options.format == Format::netcdf4) {
    on_first_back([&](const FileTransaction& transaction) {
      transaction.require_ownership();
      create_empty_file(names_.draft(), hints_);
      transaction.copy_to_draft();
    });
    return netcdf4::define(crew_, names_.draft(), wanted);
  }
  auto copy = create_draft(wanted);
  on_first_back([&](FileTransaction& transaction) { transaction.prepare_draft(copy->size_bytes(records)); });
  copy_values(crew_, names_.partial(), *copy, records);
  return copy;
}

/// Copies the file to one with a larger header. PnetCDF would move the data in place, and netCDF-C would
/// change its metadata in place. A crash meanwhile would lose the file.
void PartialFile::rewrite_copy(const Schema& wanted, const std::function<void(const Writer&)>& fill) {
  const std::int64_t records = std::max(records_, begun_records_);
  const auto guard = watch("making room in the header of",
                           crew_.sum({crew_.rank() == 0 ? file().size_bytes(records) : 0}).front());
  file().commit(false);
  const auto failure = attempt([&] {
    close(records);
    const auto copy = copy_to_draft(wanted, records);
    fill([&](std::span<const Write> batch) { copy->write(batch); });
    copy->commit(false);
    copy->close(records);
    on_first_back([](FileTransaction& transaction) { transaction.adopt_draft(); });
  });
  if (failure) {
    file_.reset();
    on_first_back([](FileTransaction& transaction) { transaction.drop_draft(); });
  }
  reopen();
  raise_if(failure);
  if (!is_netcdf4()) return;
  // The file does not say if the collection asks for more digits than it declares.
  Schema header = file().schema();
  for (std::size_t i = 0; i < header.variables.size(); ++i)
    header.variables[i].encoding = wanted.variables[i].encoding;
  file().redefine(header);
}

/// In a group's file, this would also drop parts of other members' open frames.
void PartialFile::drop_failed_writes() {
  const auto guard = watch("opening");
  if (file_ && !is_shared()) file_->drop_failed_writes();
}

void PartialFile::reject() {
  attempt([&] { drop_failed_writes(); });
}

void PartialFile::begin(std::int64_t record) {
  ++frames_since_opening_;
  activate();
  const auto guard = watch("reserving space in");
  if (file().record_bytes() > (std::int64_t{1} << 62) / (record + 1))
    throw Error(Code::limit, "no file can be that long");
  drop_failed_writes();
  on_first_back([&](FileTransaction& transaction) {
    transaction.begin(record, file().size_bytes(record + 1), contents());
    // The slowest member may not write for a long time, and `recover` checks by the file's length that
    // nothing is lost.
    if (is_shared() && !is_netcdf4()) transaction.lengthen(file().size_bytes(record + 1));
  });
  if (is_shared() && file().record_bytes() > 0) begun_records_ = std::max(begun_records_, record + 1);
}

void PartialFile::write(std::span<const Write> batch) {
  activate();
  const auto guard = watch("writing");
  has_unsynced_writes_ = true;
  std::vector<Write> in_file(batch.begin(), batch.end());
  for (Write& each : in_file) each.variable = positions_[each.variable];
  file().write(in_file);
}

void PartialFile::confirm_records(std::int64_t records) {
  activate();
  const auto guard = watch("committing a frame of");
  file().commit(schema_.options.sync);
  on_first_back([&](FileTransaction& transaction) { transaction.confirm_records(records); });
  records_ = records;
}

void PartialFile::confirm(std::int32_t member, const MemberProgress& progress) {
  activate();
  const auto guard = watch("committing a frame of");
  file().commit(schema_.options.sync);
  on_first_back([&](FileTransaction& transaction) { transaction.confirm(member, progress); });
}

std::unique_ptr<DeferredWrites> PartialFile::defer_writes() {
  return std::make_unique<DeferredDiskWrites>(crew_, *this);
}

void PartialFile::read(const Write& where, std::byte* out) {
  activate();
  const auto guard = watch("reading");
  if (!crew_setup_.spans_hosts) {
    const auto hosts = crew_.gather_all(encode(os::host_identity()));
    crew_setup_.spans_hosts = std::ranges::count(hosts, hosts.front()) < std::ssize(hosts);
  }
  // A back on another host may still have the values in its cache.
  if (crew_setup_.spans_hosts == true && std::exchange(has_unsynced_writes_, false)) file().commit(true);
  const std::int32_t variable = positions_[where.variable];
  file().read(variable, target_of(where, file().schema().variables[variable]), where.range, out);
}

double PartialFile::rounding_of(std::int32_t variable) const {
  for (const Attribute& each : file().schema().variables[positions_[variable]].attributes) {
    if (!each.name.starts_with("_Quantize") || each.type == Type::text || each.values.empty()) continue;
    const double kept = as_double(each.type, each.values.data());
    return each.name.ends_with("Bits") ? std::pow(2, -kept) : std::pow(10, 1 - kept);
  }
  return 0;
}

void PartialFile::close(std::int64_t records) {
  const auto guard = watch("closing");
  if (schema_.options.sync && !is_netcdf4()) file().commit(true);
  require_ownership();
  // Closing truncates the file. That must hit our file, even if another file has taken its name meanwhile.
  if (transaction_) file().note_rename(transaction_->stable_path());
  file().close(records);
  file_.reset();
}

std::unique_ptr<ParkedFile> PartialFile::park() {
  activate();
  close(records_);
  if (transaction_) transaction_->suspend();
  return std::make_unique<Parked>(*this);
}

void PartialFile::publish() {
  activate();
  close(records_);
  const auto guard = watch("renaming");
  on_first_back([](FileTransaction& transaction) { transaction.publish(); });
}

void PartialFile::discard() {
  const auto guard = watch("removing");
  file_.reset();
  on_first_back([](FileTransaction& transaction) { transaction.discard(); });
}

}  // namespace sluice::internal::daemon
