// NetCDF-4 output. Every back rounds and compresses its own chunks, and the first back stores them.
#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "daemon/storage/format/format.hpp"
#include "daemon/storage/format/input_check.hpp"
#include "daemon/storage/netcdf4/hdf5_writer.hpp"
#include "daemon/storage/netcdf4/netcdf4_definitions.hpp"
#include "daemon/storage/netcdf4/netcdf4_header.hpp"
#include "daemon/storage/netcdf4/netcdf4_rounding.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::daemon::netcdf4 {
namespace {

/// The values of a box, ready to be stored.
struct Piece {
  std::int32_t variable = 0;
  Hyperslab box;
  bool is_chunk = false;  ///< Whether they are a whole chunk, and already compressed.
};
using PieceSink = std::function<void(const Piece&, std::span<const std::byte>)>;
struct SentPiece {
  Piece piece;
  Bytes bytes;
};

class Netcdf4File final : public FormatFile {
 public:
  Netcdf4File(const mpi::Communicator& crew, const std::filesystem::path& path, Access access) : crew_(crew) {
    on_first_back([&] {
      const auto file = os::Descriptor::open(path, O_RDONLY);
      if (!is_netcdf4(file)) throw Error(Code::mismatch, "it is not a NetCDF-4 file");
      header_ = read_header(file);
      if (access == Access::write) formats_ = writer_.emplace(path, header_.schema, log_).chunk_formats();
    });
    if (crew.size() > 1) {
      header_ = decode<FileHeader>(crew.broadcast(encode(header_), 0));
      formats_ = decode<std::vector<ChunkFormat>>(crew.broadcast(encode(formats_), 0));
    }
    for (const Variable& variable : schema().variables)
      (variable.has_records() ? record_bytes_ : fixed_bytes_) += variable.geometry().size_bytes();
    use_encodings(Schema(schema()));
  }

  /// Values are rounded only if the file declares rounding. They keep at least as many digits as the file
  /// declares, and as `wanted` asks for.
  void use_encodings(const Schema& wanted) {
    std::vector<Variable>& variables = header_.schema.variables;
    for (std::size_t i = 0; i < variables.size(); ++i) variables[i].encoding = wanted.variables[i].encoding;
    digits_ = wanted_digits(schema());
    for (std::size_t i = 0; i < digits_.size(); ++i) {
      const int declared = declared_digits(variables[i].attributes);
      digits_[i] = declared > 0 && digits_[i] > 0 ? std::max(declared, digits_[i]) : 0;
    }
  }

  [[nodiscard]] const Schema& schema() const override { return header_.schema; }
  [[nodiscard]] std::int64_t records() const override { return header_.records; }
  [[nodiscard]] std::int64_t record_bytes() const override { return record_bytes_; }
  [[nodiscard]] std::int64_t header_bytes() const override { return 0; }
  [[nodiscard]] std::int64_t size_bytes(std::int64_t records) const override {
    // A variable may need a new node in its index, and a small one a new chunk for many records.
    const std::int64_t overhead_bytes = 16 * kib * std::ssize(schema().variables) + record_bytes_ / 256;
    return (writer_ ? writer_->size_bytes() : 0) + (header_.records == 0 ? fixed_bytes_ : 0) +
           overhead_bytes + std::max<std::int64_t>(1, records - header_.records) * record_bytes_;
  }

  void note_rename(const std::filesystem::path& /*path*/) override {}
  void use_undo_log(const UndoLog& log) override { log_ = log; }
  [[nodiscard]] bool has_room_for(const Schema& wanted) const override {
    return !needs_netcdf(schema(), wanted);
  }

  void redefine(const Schema& wanted) override {
    Schema next = wanted;
    for (std::size_t i = 0; i < next.variables.size(); ++i)
      keep_rounding_attribute(schema().variables[i].attributes, next.variables[i].attributes);
    on_first_back([&] {
      writer().change_attributes(next);
      writer().commit();
    });
    header_.schema = std::move(next);
    use_encodings(wanted);
  }

  void write(std::span<const Write> batch) override {
    std::int64_t records = header_.records;
    for (const Write& each : batch) {
      if (schema().variables[each.variable].has_records()) records = std::max(records, each.record + 1);
    }
    std::vector<SentPiece> own;
    const PieceSink keep = [&](const Piece& piece, std::span<const std::byte> bytes) {
      crew_.rank() == 0 ? store(piece, bytes) : own.push_back({piece, {bytes.begin(), bytes.end()}});
    };
    auto failure = attempt([&] {
      for (const Write& each : batch) prepare(each, keep);
    });
    send_to_first_back(encode(own), [&](const Bytes& message) {
      if (failure) return;
      failure = attempt([&] {
        for (const auto& [piece, bytes] : decode<std::vector<SentPiece>>(message)) store(piece, bytes);
      });
    });
    header_.records = -crew_.minimum({-records}).front();
    raise_if(crew_.first_failure(failure));
  }

  void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) override {
    const std::int64_t value_bytes = size_of(schema().variables[variable].type);
    const std::vector<Bytes> wanted =
        crew_.gather_all(encode(range.count > 0 ? within.boxes(range) : std::vector<Hyperslab>{}));
    for (int back = 0; back < std::ssize(wanted); ++back) {
      for (const Hyperslab& box : decode<std::vector<Hyperslab>>(wanted[back])) {
        Bytes values(box.elements() * value_bytes);
        on_first_back([&] { writer().read(variable, box, values.data()); });
        if (back > 0) values = crew_.broadcast(std::move(values), 0);
        if (back == crew_.rank()) out = std::ranges::copy(values, out).out;
      }
    }
  }

  void commit(bool /*sync*/) override {
    on_first_back([&] { writer().commit(); });
  }

  void drop_failed_writes() override {
    on_first_back([&] { writer().drop_failed_writes(); });
  }

  void close(std::int64_t records) override {
    on_first_back([&] { writer().close(records); });
  }

 private:
  Hdf5Writer& writer() {
    if (!writer_) throw Error(Code::io, "it is not open for writing");
    return *writer_;
  }

  void on_first_back(const std::function<void()>& action) const {
    crew_.together([&] {
      if (crew_.rank() == 0) action();
    });
  }

  /// The first back takes one message at a time, so its memory does not grow with the crew. The watchdog
  /// limits the waits.
  void send_to_first_back(const Bytes& own, const std::function<void(const Bytes&)>& take) const {
    std::vector<std::int64_t> sizes(crew_.size());
    sizes[crew_.rank()] = std::ssize(own);
    sizes = crew_.sum(std::move(sizes));
    if (crew_.rank() != 0)
      return crew_.start_send(own, 0, mpi::Tag::payload).wait(Time::max(), "the first back");
    for (int back = 1; back < crew_.size(); ++back) {
      Bytes message(sizes[back]);
      crew_.start_receive(message, back, mpi::Tag::payload).wait(Time::max(), "a back's chunks");
      take(message);
    }
  }

  void prepare(const Write& write, const PieceSink& sink) {
    const Variable& variable = schema().variables[write.variable];
    const ChunkFormat& format = formats_[write.variable];
    const std::int64_t value_bytes = size_of(variable.type);
    const std::byte* next = write.data;
    for (const Hyperslab& whole : target_of(write, variable).boxes(write.range)) {
      for (const Hyperslab& box : cut_at_chunks(whole, format)) {
        std::span<const std::byte> values(next, box.elements() * value_bytes);
        next += values.size();
        if (const int digits = digits_[write.variable]; digits > 0)
          values = encoder().round(variable, digits, values);
        const bool is_chunk = is_whole_chunk(box, format, variable.dimensions);
        sink({write.variable, box, is_chunk},
             is_chunk ? encoder().encode(format, values, value_bytes) : values);
      }
    }
  }

  /// All files share it, since it takes a few MiB.
  static ChunkEncoder& encoder() {
    static auto* const shared = new ChunkEncoder;
    return *shared;
  }

  void store(const Piece& piece, std::span<const std::byte> bytes) {
    piece.is_chunk ? writer().write_chunk(piece.variable, piece.box, bytes)
                   : writer().write(piece.variable, piece.box, bytes.data());
  }

  const mpi::Communicator& crew_;
  FileHeader header_;
  std::vector<ChunkFormat> formats_;
  std::vector<int> digits_;  ///< The digits that each variable is rounded to, or 0.
  std::int64_t record_bytes_ = 0;
  std::int64_t fixed_bytes_ = 0;
  UndoLog log_;
  std::optional<Hdf5Writer> writer_;  ///< Only the first back has it.
};

}  // namespace

bool can_write() { return true; }

std::unique_ptr<FormatFile> define(const mpi::Communicator& crew, const std::filesystem::path& path,
                                   const Schema& wanted) {
  crew.together([&] {
    if (crew.rank() == 0) write_header(os::Descriptor::open(path, O_RDWR), wanted);
  });
  auto file = std::make_unique<Netcdf4File>(crew, path, Access::write);
  file->use_encodings(wanted);
  return file;
}

std::unique_ptr<FormatFile> open(const mpi::Communicator& crew, const std::filesystem::path& path,
                                 Access access) {
  return std::make_unique<Netcdf4File>(crew, path, access);
}

void clear_writer_flag(const os::Descriptor& file) {
  // HDF5's own h5clear uses this property. Any fault of the file is reported when it is opened again.
  H5E_BEGIN_TRY {
    const Handle access(H5Pcreate(H5P_FILE_ACCESS));
    hbool_t clears = true;
    H5Pset(access.id(), "clear_status_flags", &clears);
    H5Fclose(H5Fopen(cat("/proc/self/fd/", file.number()).c_str(), H5F_ACC_RDWR, access.id()));
  }
  H5E_END_TRY;
}

}  // namespace sluice::internal::daemon::netcdf4
