#include "daemon/storage/disk/recovery.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "daemon/core/files/back_part.hpp"
#include "daemon/storage/durability/journal.hpp"
#include "daemon/storage/format/format.hpp"
#include "daemon/storage/format/input_check.hpp"
#include "protocol/platform/os/path.hpp"

namespace sluice::internal::daemon {
namespace {

namespace fs = std::filesystem;

OutputNames names_of(const fs::path& partial) {
  if (partial.extension() != ".partial") throw Error(Code::invalid, "its name does not end in .partial");
  std::error_code error;
  if (!fs::is_regular_file(partial, error)) throw Error(Code::io, "there is no such file");
  const OutputNames names{
      (fs::canonical(fs::absolute(partial).parent_path()) / partial.filename()).replace_extension()};
  if (!fs::exists(names.journal(), error)) {
    throw Error(Code::io, "its journal ", quote(names.journal().string()),
                " is missing, and without it nothing tells which records are complete");
  }
  return names;
}

void fill(FormatFile& file, bool has_records, std::int64_t record) {
  std::vector<std::int32_t> variables;
  for (std::int32_t i = 0; i < std::ssize(file.schema().variables); ++i) {
    if (file.schema().variables[i].has_records() == has_records) variables.push_back(i);
  }
  write_fill(file.schema(), variables, record, {}, [&](std::span<const Write> batch) { file.write(batch); });
}

/// Fills what the members have not confirmed, and records in the header which of them are incomplete.
std::string complete_members(FormatFile& file, const Journal& journal, const ConfirmedRecords& confirmed,
                             const os::Descriptor& raw) {
  const Schema header = file.schema();
  const std::vector<MemberProgress> members = journal.read_members(confirmed);
  if (members.size() != members_of(header).size())
    throw Error(Code::mismatch, "its journal is that of a group of another size");
  const Writer write = [&](std::span<const Write> batch) { file.write(batch); };
  for (std::int32_t member = 0; member < std::ssize(members); ++member) {
    MemberProgress own = members[member];
    const PartFiller unconfirmed(header, std::nullopt, {},
                                 [&](std::int32_t each) { return each == own.common; });
    unconfirmed.fill(std::nullopt, write);
    if (own.rewriting >= 0 && own.rewriting < confirmed.records) unconfirmed.fill(own.rewriting, write);
    for (const PartFiller filler(header, member, {}); filler.fill_next(own, confirmed.records, write);) {
    }
  }
  journal.save_header(raw.read_at(0, file.header_bytes()), confirmed, true);
  file.redefine(with_progress(header, members, confirmed.records));
  const std::vector<MemberProgress> noted = progress_of(file.schema(), confirmed.records);
  return cat("; ", std::ranges::count(noted, 0, &MemberProgress::is_closed), " of its ", noted.size(),
             " members are incomplete, and what they had not written reads as fill");
}

bool is_hdf5(const fs::path& path) { return has_hdf5_signature(os::Descriptor::open(path, O_RDONLY)); }

/// Undoes a change to the header, or to NetCDF-4's metadata, that the crash has interrupted.
void restore_header(const os::Descriptor& raw, const Journal& journal, ConfirmedRecords& confirmed,
                    bool is_netcdf4) {
  if (confirmed.header_bytes > 0) {
    const std::string saved = journal.saved_header(confirmed);
    is_netcdf4 ? roll_back(raw, saved) : raw.write_at(0, saved);
    raw.sync();
    confirmed.header_bytes = 0;
    journal.write(confirmed, true);
  }
  if (is_netcdf4) netcdf4::clear_writer_flag(raw);
}

bool holds_records(const FormatFile& file, std::int64_t size_bytes, const ConfirmedRecords& confirmed) {
  const std::int64_t record_bytes = file.record_bytes();
  // Opening a NetCDF-4 file has checked its size. A group's file may lack the records of members that lag.
  if (file.schema().options.format == Format::netcdf4)
    return record_bytes == 0 || confirmed.members > 0 || file.records() >= confirmed.records;
  const std::int64_t found_bytes = round_up(size_bytes, 4) - file.size_bytes(0);
  return found_bytes >= 0 && (record_bytes == 0 || found_bytes / record_bytes >= confirmed.records);
}

}  // namespace

std::string recover(const mpi::Communicator& self, const fs::path& partial) {
  const OutputNames names = names_of(partial);
  const Journal journal(names);
  ConfirmedRecords confirmed = journal.read();
  const bool is_netcdf4 = is_hdf5(names.partial());
  if (is_netcdf4 && journal.is_first_version()) {
    throw Error(
        Code::mismatch,
        "it is a NetCDF-4 file from Sluice 0.1, of which nothing can be trusted after a crash. Remove it",
        fs::exists(names.final) ? "; the file with the final name is as it was last closed" : "");
  }
  if (confirmed.may_replace == 0 && fs::exists(names.final)) {
    throw Error(Code::exists, quote(names.final.string()), " already exists; move it away first");
  }
  // The run meant to replace the existing file, but not with less than one frame.
  if (confirmed.has_fixed == 0 && fs::exists(names.final)) {
    throw Error(Code::exists, "it holds no complete frame, so ", quote(names.final.string()),
                " has been left alone");
  }
  const auto raw = os::Descriptor::open(names.partial(), O_RDWR);
  restore_header(raw, journal, confirmed, is_netcdf4);

  const auto file = open_file(self, names.partial(), Access::write, {});
  file->use_undo_log({[&](std::string_view old) { journal.save_header(old, confirmed, true); },
                      [&] { journal.write(confirmed, true); }, true});
  if (confirmed.has_fixed == 1 && !holds_records(*file, raw.size_bytes(), confirmed)) {
    throw Error(Code::mismatch, "it has ", raw.size_bytes(), " bytes, too few for the ", confirmed.records,
                " records in its journal; it was cut short, or the machine lost power without 'sync: true'");
  }
  const bool was_rewriting = confirmed.rewriting >= 0 && confirmed.rewriting < confirmed.records;
  if (confirmed.has_fixed == 0) fill(*file, false, 0);
  if (was_rewriting) fill(*file, true, confirmed.rewriting);
  const std::string members = confirmed.members > 0 ? complete_members(*file, journal, confirmed, raw) : "";
  file->note_rename(cat("/proc/self/fd/", raw.number()));
  file->close(confirmed.records);
  raw.sync();
  if (!journal.is_ours() || !is_at(raw, names.partial()))
    throw Error(Code::io, "it was removed, or taken over by another job, while it was being recovered");
  move_file(names.partial(), names.final, confirmed.may_replace == 1);
  unlink(names.draft().c_str());
  journal.remove();
  return cat(
      "recovered ", quote(names.final.string()), " with ", confirmed.records,
      confirmed.records == 1 ? " record" : " records", members,
      was_rewriting ? cat("; record ", confirmed.rewriting, " was being rewritten, and reads as fill") : "",
      confirmed.has_fixed == 0 ? "; no frame was complete, so all of it reads as fill" : "");
}

bool remove_if_empty(const fs::path& partial) {
  const OutputNames names = names_of(partial);
  const Journal journal(names);
  if (journal.read().has_fixed == 1) return false;
  unlink(names.partial().c_str());
  journal.remove();
  return true;
}

void recover_to_resume(const fs::path& path, std::optional<std::int64_t> records) {
  std::error_code ignored;
  const OutputNames names{os::canonical_path(path)};
  if (fs::exists(names.partial(), ignored) && is_hdf5(names.partial())) {
    // With such a journal, everything that a checkpoint counts on is under the file's final name.
    if (const Journal journal(names_of(names.partial())); journal.is_first_version()) {
      unlink(names.partial().c_str());
      journal.remove();
    }
  }
  if (!fs::exists(names.partial(), ignored)) {
    if (!records || fs::exists(names.final, ignored)) return;
    throw Error(Code::io, "cannot continue it: there is no such file, but the checkpoint counts on its ",
                *records, " records");
  }
  const std::int64_t whole = Journal(names_of(names.partial())).read().records;
  if (whole < records.value_or(0)) {
    throw Error(Code::mismatch, "cannot continue it: ", quote(names.partial().string()), " has ", whole,
                " of the ", records.value(), " records that the checkpoint counts on");
  }
  recover(mpi::Communicator::duplicate(MPI_COMM_SELF, std::chrono::minutes(1), "MPI"), names.partial());
}

}  // namespace sluice::internal::daemon
