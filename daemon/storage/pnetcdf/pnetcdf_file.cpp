// CDF-1, CDF-2 and CDF-5 through PnetCDF.
#include <fcntl.h>
#include <pnetcdf.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "daemon/storage/format/format.hpp"
#include "daemon/storage/format/input_check.hpp"
#include "daemon/storage/format/mpi_io_name.hpp"
#include "daemon/storage/pnetcdf/cdf_check.hpp"
#include "daemon/storage/pnetcdf/pnetcdf_batch.hpp"
#include "daemon/storage/pnetcdf/pnetcdf_header.hpp"
#include "daemon/storage/pnetcdf/pnetcdf_hints.hpp"
#include "daemon/storage/pnetcdf/pnetcdf_status.hpp"
#include "daemon/storage/pnetcdf/pnetcdf_swap.hpp"
#include "protocol/platform/mpi/info.hpp"
#include "protocol/platform/mpi/ucx_leaks.hpp"
#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::daemon::pnetcdf {
namespace {

/// The space that is left free after a header, in addition to the size of its attributes. It lets attributes
/// grow without moving the data.
constexpr std::int64_t header_room_bytes = 64 * kib;

int mode_of(Format format) {
  switch (format) {
    case Format::cdf1: return 0;
    case Format::cdf2: return NC_64BIT_OFFSET;
    case Format::cdf5:
    case Format::netcdf4: break;
  }
  return NC_64BIT_DATA;
}

/// Collective calls create MPI datatypes. Where those would leak in a model's process, each back works
/// independently, unless the user's hints ask for something that only collective calls do.
DataMode choose_data_mode(const mpi::Communicator& crew, const std::vector<Hint>& users) {
  const bool is_independent = mpi::should_avoid_datatypes() && !may_aggregate(users);
  return crew.minimum({is_independent ? 1 : 0}).front() == 1 ? DataMode::independent : DataMode::collective;
}

class PnetcdfFile final : public FormatFile {
 public:
  PnetcdfFile(const mpi::Communicator& crew, std::filesystem::path path)
      : crew_(crew), path_(std::move(path)) {}
  PnetcdfFile(const PnetcdfFile&) = delete;
  PnetcdfFile& operator=(const PnetcdfFile&) = delete;
  ~PnetcdfFile() override {
    if (id_ >= 0) ncmpi_close(id_);
  }

  void create(const Schema& schema) {
    crew_.together([&] { name_ = MpiIoName(path_, true); });
    start(
        [&](MPI_Info hints, int* id) {
          return ncmpi_create(crew_.handle(), name_.text(), NC_CLOBBER | mode_of(schema.options.format),
                              hints, id);
        },
        schema.options.hints, FinalHints::File::created);
    crew_.together([&] { change_header(id_, {}, schema); });
    end_definitions(header_room_bytes + attribute_bytes(schema));
  }

  void open(Access access, const std::vector<Hint>& users) {
    crew_.together([&] {
      if (crew_.rank() == 0) check_cdf_header(path_);
      name_ = MpiIoName(path_, false);
    });
    start(
        [&](MPI_Info hints, int* id) {
          return ncmpi_open(crew_.handle(), name_.text(), access == Access::write ? NC_WRITE : NC_NOWRITE,
                            hints, id);
        },
        users, FinalHints::File::existing);
    crew_.together([&] { enter_data_mode(); });
  }

  [[nodiscard]] const Schema& schema() const override { return schema_; }
  [[nodiscard]] std::int64_t header_bytes() const override { return header_bytes_; }
  [[nodiscard]] std::int64_t size_bytes(std::int64_t records) const override {
    return fixed_end_bytes_ + records * record_bytes_;
  }

  [[nodiscard]] std::int64_t record_bytes() const override { return record_bytes_; }
  /// Returns the offset at which the last value ends. A file without records may end before the offset at
  /// which records would start.
  [[nodiscard]] std::int64_t data_end_bytes(std::int64_t records) const {
    return records > 0 && schema_.has_records() ? size_bytes(records) : fixed_data_end_bytes_;
  }

  [[nodiscard]] std::int64_t records() const override {
    int dimension = -1;
    MPI_Offset records = 0;
    check(ncmpi_inq_unlimdim(id_, &dimension), "counting the records");
    if (dimension >= 0) check(ncmpi_inq_dimlen(id_, dimension, &records), "counting the records");
    return records;
  }

  void note_rename(const std::filesystem::path& path) override { path_ = path; }

  [[nodiscard]] bool has_room_for(const Schema& wanted) const override {
    const std::int64_t growth = attribute_bytes(wanted) - attribute_bytes(schema_);
    return wanted.variables.size() == schema_.variables.size() && wanted.dimensions == schema_.dimensions &&
           (schema_.variables.empty() || header_bytes_ + growth <= data_start_bytes_);
  }

  void redefine(const Schema& wanted) override {
    crew_.together([&] { check(ncmpi_redef(id_), "changing the header"); });
    const auto failure = crew_.first_failure(attempt([&] { change_header(id_, schema_, wanted); }));
    const FinalHints final_hints(FinalHints::File::existing, data_mode_);
    end_definitions(0);
    raise_if(failure);
  }

  [[nodiscard]] ByteOrder fastest_order() const override {
    return data_mode_ == DataMode::collective && SkippedSwaps::is_possible() ? ByteOrder::swapped
                                                                             : ByteOrder::host;
  }

  void write(std::span<const Write> writes) override {
    Batch batch(id_, schema_, data_mode_, Batch::Direction::write);
    batch.write(writes);
    std::optional<Failure> failure = batch.finish();
    if (data_mode_ == DataMode::collective) return raise_if(crew_.first_failure(failure));
    // Most batches neither fail nor add a record, and need only this one reduction.
    const auto least = crew_.minimum({failure ? 0 : 1, -records()});
    if (least[0] == 1 && -least[1] == agreed_records_) return;
    agreed_records_ = -least[1];
    const auto write_count = [&] { return ncmpi_sync_numrecs(id_); };
    keep_first(failure, attempt([&] { check_write(write_count, "counting the records"); }));
    raise_if(crew_.first_failure(failure));
  }

  void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) override {
    Batch batch(id_, schema_, data_mode_, Batch::Direction::read);
    batch.read(variable, within, range, out);
    raise_if(crew_.first_failure(batch.finish()));
  }

  void commit(bool sync) override {
    if (!sync) return;
    crew_.together([&] { check_write([&] { return ncmpi_sync(id_); }, "syncing"); });
  }

  void close(std::int64_t records) override {
    crew_.together([&] { check_write([&] { return ncmpi_close(std::exchange(id_, -1)); }, "closing"); });
    crew_.together([&] {
      if (crew_.rank() == 0) cut_to(records);
    });
  }

 private:
  template <class Opener>
  void start(const Opener& opener, const std::vector<Hint>& users, FinalHints::File file) {
    data_mode_ = choose_data_mode(crew_, users);
    crew_.together([&] {
      const FinalHints final_hints(file, data_mode_);
      int id = -1;
      const int status = opener(mpi::Info(final_hints.appended_to(with_default_hints(users))).handle(), &id);
      if (status == NC_NOERR) id_ = id;
      check(status, "opening it");
    });
  }

  void end_definitions(std::int64_t room_bytes) {
    // When the header has room already, an alignment of four keeps PnetCDF from moving any data.
    const MPI_Offset alignment = room_bytes == 0 ? 4 : 4 * kib;
    crew_.together([&] {
      check_write([&] { return ncmpi__enddef(id_, room_bytes, alignment, 0, 4); }, "writing the header");
    });
    crew_.together([&] { enter_data_mode(); });
  }

  void enter_data_mode() {
    // This opens the file by name once more, so it cannot wait for the first write.
    if (data_mode_ == DataMode::independent) check(ncmpi_begin_indep_data(id_), "opening it");
    load_header();
    agreed_records_ = records();
  }

  void load_header() {
    schema_ = read_header(id_);
    MPI_Offset size_bytes = 0;
    check(ncmpi_inq_header_size(id_, &size_bytes), "reading the header");
    header_bytes_ = size_bytes;
    check(ncmpi_inq_recsize(id_, &size_bytes), "reading the header");
    record_bytes_ = schema_.has_records() ? size_bytes : 0;
    fixed_end_bytes_ = header_bytes_;
    data_start_bytes_ = std::numeric_limits<std::int64_t>::max();
    std::int64_t first_record_bytes = data_start_bytes_;
    for (int id = 0; id < std::ssize(schema_.variables); ++id) {
      const Variable& variable = schema_.variables[id];
      MPI_Offset offset = 0;
      check(ncmpi_inq_varoffset(id_, id, &offset), "reading the header");
      data_start_bytes_ = std::min<std::int64_t>(data_start_bytes_, offset);
      if (variable.has_records()) {
        first_record_bytes = std::min<std::int64_t>(first_record_bytes, offset);
      } else {
        fixed_end_bytes_ =
            std::max<std::int64_t>(fixed_end_bytes_, offset + round_up(variable.geometry().size_bytes(), 4));
      }
    }
    fixed_data_end_bytes_ = fixed_end_bytes_;
    if (schema_.has_records()) fixed_end_bytes_ = first_record_bytes;
  }

  /// Cuts the file to `records` records. PnetCDF counts a record as soon as its first byte is written, and
  /// has no call that lowers the count. The count is a big-endian number right after the file's four-byte
  /// signature.
  void cut_to(std::int64_t records) const {
    const auto file = os::Descriptor::open(path_, O_WRONLY);
    std::string count(schema_.options.format == Format::cdf5 ? 8 : 4, '\0');
    for (std::size_t i = 0; i < count.size(); ++i)
      count[count.size() - 1 - i] = static_cast<char>(records >> (8 * i));
    file.write_at(4, count);
    file.resize(size_bytes(records));
  }

  const mpi::Communicator& crew_;
  std::filesystem::path path_;
  MpiIoName name_;
  int id_ = -1;
  Schema schema_;
  DataMode data_mode_ = DataMode::collective;
  /// In independent mode, the record count that the header on disk and every back have.
  std::int64_t agreed_records_ = 0;
  std::int64_t header_bytes_ = 0;
  std::int64_t data_start_bytes_ = 0;
  std::int64_t fixed_end_bytes_ = 0;
  std::int64_t fixed_data_end_bytes_ = 0;
  std::int64_t record_bytes_ = 0;
};

class PnetcdfInput final : public InputFile {
 public:
  PnetcdfInput(const mpi::Communicator& crew, const std::filesystem::path& path,
               std::optional<std::int64_t> records)
      : file_(crew, path) {
    file_.open(Access::read, {});
    crew.together([&] {
      const std::int64_t whole = records.value_or(file_.records());
      require_size(os::Descriptor::open(path, O_RDONLY), file_.data_end_bytes(whole));
      header_ = Header::of(file_.schema(), whole);
    });
  }

  [[nodiscard]] const Header& header() const override { return header_; }
  void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) override {
    file_.read(variable, within, range, out);
  }

 private:
  PnetcdfFile file_;
  Header header_;
};

}  // namespace

std::unique_ptr<InputFile> open_input(const mpi::Communicator& crew, const std::filesystem::path& path,
                                      std::optional<std::int64_t> records) {
  return std::make_unique<PnetcdfInput>(crew, path, records);
}

std::unique_ptr<FormatFile> create(const mpi::Communicator& crew, const std::filesystem::path& path,
                                   const Schema& schema) {
  auto file = std::make_unique<PnetcdfFile>(crew, path);
  file->create(schema);
  return file;
}

std::unique_ptr<FormatFile> open(const mpi::Communicator& crew, const std::filesystem::path& path,
                                 Access access, const std::vector<Hint>& hints) {
  auto file = std::make_unique<PnetcdfFile>(crew, path);
  file->open(access, hints);
  return file;
}

}  // namespace sluice::internal::daemon::pnetcdf
