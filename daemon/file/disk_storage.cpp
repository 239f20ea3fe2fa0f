#include "daemon/file/disk_storage.hpp"

#include <utility>

#include <fcntl.h>

#include "daemon/file/append_rules.hpp"
#include "daemon/file/custody.hpp"
#include "daemon/file/disk_input.hpp"
#include "daemon/file/recovery.hpp"
#include "protocol/limits.hpp"
#include "protocol/schema_rules.hpp"
#include "protocol/units.hpp"
#include "protocol/wire.hpp"

namespace sluice::daemon {

class DiskStorage::PartialFile final : public OutputFile {
 public:
  PartialFile(DiskStorage& storage, std::string path, Schema schema)
      : storage_(storage), crew_(storage.crew_), path_(std::move(path)), schema_(std::move(schema)) {
    ++storage_.open_files_;
  }
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile() override {
    const auto guard = watch("closing");
    file_.reset();
    --storage_.open_files_;
  }

  void open(std::optional<std::int64_t> resumed_records) {
    const auto guard = watch("opening");
    struct Found {
      std::string final;
      bool exists = false;
    } found;
    crew_.together([&] {
      if (crew_.rank() != 0) return;
      FileOptions options = schema_.options;
      if (resumed_records) {
        options.existing = Existing::append;
        recover_to_resume(path_, *resumed_records);
      }
      custody_ = std::make_unique<Custody>(path_, options);
      found = {custody_->names().final, custody_->found_file()};
    });
    found = decode<Found>(crew_.broadcast(encode(found), 0));
    names_.final = found.final;
    if (resumed_records || (found.exists && schema_.options.existing == Existing::append))
      return open_existing(resumed_records);
    replaces_another_ = found.exists;
    auto draft = create_file(crew_, names_.draft(), schema_);
    on_first_back([&](Custody& custody) { custody.adopt_draft(); });
    draft->note_rename(names_.partial());
    file_ = std::move(draft);
    for (std::int32_t i = 0; i < std::ssize(schema_.variables); ++i) positions_.push_back(i);
  }

  [[nodiscard]] std::optional<std::int64_t> inherited_records() const override { return inherited_records_; }
  [[nodiscard]] bool replaces_another() const override { return replaces_another_; }
  [[nodiscard]] std::string path() const override { return names_.final; }
  [[nodiscard]] std::string partial_path() const override { return names_.partial(); }

  void update_attributes(const Schema& schema) override {
    const Schema wanted = with_attributes(file().schema(), positions_, schema_, schema);
    if (wanted != file().schema()) {
      check_attributes(wanted);
      file().has_room_for(wanted) ? rewrite_header(wanted) : rewrite_copy(wanted);
    }
    schema_ = schema;
  }

  void begin(std::int64_t record) override {
    const auto guard = watch("reserving space in");
    const std::int64_t record_bytes = file().size_bytes(1) - file().size_bytes(0);
    if (record_bytes > (std::int64_t{1} << 62) / (record + 1))
      throw Error(Code::limit, "no file can be that long");
    on_first_back(
        [&](Custody& custody) { custody.begin(record, file().size_bytes(record + 1), contents()); });
  }

  void write(std::span<const Write> batch) override {
    const auto guard = watch("writing");
    std::vector<Write> in_file(batch.begin(), batch.end());
    for (Write& each : in_file) each.variable = positions_[each.variable];
    file().write(in_file);
  }

  void settle(std::int64_t records) override {
    const auto guard = watch("committing a frame of");
    if (schema_.options.sync) file().sync();
    on_first_back([&](Custody& custody) { custody.settle(records); });
    records_ = records;
  }

  void publish() override {
    const auto guard = watch("closing");
    if (schema_.options.sync) file().sync();
    file().close(records_);
    on_first_back([](Custody& custody) { custody.publish(); });
  }

  void discard() override {
    const auto guard = watch("removing");
    file_.reset();
    on_first_back([](Custody& custody) { custody.discard(); });
  }

 private:
  [[nodiscard]] os::Watchdog::Guard watch(std::string_view activity) const {
    return {storage_.watchdog_, storage_.patience_,
            cat(activity, ' ', quote(path_), ", where the file system or MPI-IO does not return")};
  }

  [[nodiscard]] FormatFile& file() const {
    if (!file_)
      throw Error(Code::io, "it could not be opened again; run 'sluice recover' on its .partial file");
    return *file_;
  }

  [[nodiscard]] std::string contents() const {
    const auto& variables = schema_.variables;
    if (variables.empty()) return "the header";
    return cat("variable ", quote(variables.front().name),
               variables.size() > 1 ? cat(" and ", variables.size() - 1, " more") : "");
  }

  template <class Step>
  void on_first_back(const Step& step) {
    crew_.together([&] {
      if (custody_) step(*custody_);
    });
  }

  /// An older file may be in a format that cannot hold the collection's attributes.
  static void check_attributes(const Schema& header) {
    for (const Attribute& attribute : header.attributes) check_attribute(attribute, header.options.format);
    for (const Variable& variable : header.variables) {
      for (const Attribute& attribute : variable.attributes)
        check_attribute(attribute, header.options.format);
    }
  }

  /// The file keeps its name, untouched, until it is known to fit.
  void open_existing(std::optional<std::int64_t> resumed_records) {
    auto existing = open_file(crew_, names_.final, Access::read, schema_.options.hints);
    positions_ = match_variables(schema_, existing->schema());
    check_attributes(with_attributes(existing->schema(), positions_, schema_, schema_));
    records_ = resumed_records.value_or(existing->records());
    if (records_ > existing->records())
      throw Error(Code::mismatch, "cannot continue it: it has ", existing->records(), " of the ", records_,
                  " records that the checkpoint counts on");
    const std::int64_t expected_bytes = existing->size_bytes(records_);
    existing.reset();
    on_first_back([&](Custody& custody) {
      const std::int64_t size_bytes = os::Descriptor::open(names_.final, O_RDWR).size_bytes();
      if (round_up(size_bytes, 4) < expected_bytes) {
        throw Error(Code::mismatch, "cannot append: it has ", size_bytes, " bytes, but its header promises ",
                    expected_bytes);
      }
      custody.adopt_existing(records_);
    });
    inherited_records_ = records_;
    const auto failure = attempt([&] {
      file_ = open_file(crew_, names_.partial(), Access::write, schema_.options.hints);
      update_attributes(Schema(schema_));
    });
    if (!failure) return;
    file_.reset();
    on_first_back([](Custody& custody) { custody.publish(); });
    throw Error(*failure);
  }

  void rewrite_header(const Schema& wanted) {
    const auto guard = watch("changing the header of");
    on_first_back([&](Custody& custody) { custody.save_header(file().header_bytes()); });
    file().set_attributes(wanted);
    if (schema_.options.sync) file().sync();
    on_first_back([](Custody& custody) { custody.forget_header(); });
  }

  /// PnetCDF moves data in place, and a crash meanwhile would lose it. So the move is made in a copy.
  void rewrite_copy(const Schema& wanted) {
    const Duration patience = storage_.patience_ * (1 + file().size_bytes(records_) / gib);
    const os::Watchdog::Guard guard(storage_.watchdog_, patience,
                                    "making room in the header of " + quote(path_));
    const auto failure = attempt([&] {
      std::exchange(file_, nullptr)->close(records_);
      on_first_back([](Custody& custody) { custody.copy_to_draft(); });
      const auto copy = open_file(crew_, names_.draft(), Access::write, schema_.options.hints);
      copy->set_attributes(wanted);
      copy->close(records_);
      on_first_back([](Custody& custody) { custody.adopt_draft(); });
    });
    file_ = open_file(crew_, names_.partial(), Access::write, schema_.options.hints);
    raise_if(failure);
  }

  DiskStorage& storage_;
  const mpi::Communicator& crew_;
  std::string path_;
  Schema schema_;
  Names names_;
  std::unique_ptr<Custody> custody_;  ///< On the first back.
  std::unique_ptr<FormatFile> file_;
  std::vector<std::int32_t> positions_;  ///< In the file, of the schema's variables.
  std::optional<std::int64_t> inherited_records_;
  bool replaces_another_ = false;
  std::int64_t records_ = 0;
};

std::unique_ptr<OutputFile> DiskStorage::open(const std::string& path, const Schema& schema,
                                              std::optional<std::int64_t> resumed_records) {
  if (open_files_ >= limits::open_files) {
    throw Error(Code::limit, "the daemon already has its limit of ", limits::open_files, " files open");
  }
  auto file = std::make_unique<PartialFile>(*this, path, schema);
  file->open(resumed_records);
  return file;
}

Sighting DiskStorage::look(const std::string& path) {
  const os::Watchdog::Guard guard(
      watchdog_, patience_, cat("looking for ", quote(path), ", where the file system does not return"));
  std::variant<Sighting, Failure> result;
  if (crew_.rank() == 0) {
    if (const auto failure = attempt([&] { result = sight(path); })) result = *failure;
  }
  result = decode<decltype(result)>(crew_.broadcast(encode(result), 0));
  if (const auto* failure = std::get_if<Failure>(&result)) throw Error(*failure);
  return std::get<Sighting>(result);
}

std::unique_ptr<InputFile> DiskStorage::open_input(const std::string& path,
                                                   std::optional<std::int64_t> records) {
  return std::make_unique<DiskInput>(crew_, watchdog_, patience_, path, records);
}

}  // namespace sluice::daemon
