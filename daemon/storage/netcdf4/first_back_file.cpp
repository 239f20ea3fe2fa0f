#include "daemon/storage/netcdf4/first_back_file.hpp"

#include "protocol/wire/codec.hpp"

namespace sluice::internal::daemon {
namespace {

/// A FormatFile that forwards every call to the crew's first back.
class FirstBackFile final : public FormatFile {
 public:
  FirstBackFile(const mpi::Communicator& crew, const OpenOnCrew& open)
      : crew_(crew), alone_(crew.split(crew.rank())) {
    on_first_back([&] { file_ = open(alone_); });
    share_header();
  }

  [[nodiscard]] const Schema& schema() const override { return header_.schema; }
  [[nodiscard]] std::int64_t records() const override { return header_.records; }
  [[nodiscard]] std::int64_t record_bytes() const override { return header_.record_bytes; }
  [[nodiscard]] std::int64_t header_bytes() const override { return 0; }
  [[nodiscard]] std::int64_t size_bytes(std::int64_t records) const override {
    return file_ ? file_->size_bytes(records) : records * record_bytes();
  }

  void note_rename(const std::filesystem::path& path) override {
    if (file_) file_->note_rename(path);
  }
  [[nodiscard]] bool has_room_for(const Schema& /*wanted*/) const override { return true; }

  void redefine(const Schema& wanted) override {
    const auto failure = attempt([&] { on_first_back([&] { file_->redefine(wanted); }); });
    share_header();
    raise_if(failure);
  }

  void write(std::span<const Write> batch) override {
    std::vector<Part> own;
    for (const Write& each : batch) {
      const Variable& variable = schema().variables[each.variable];
      own.push_back({each.variable,
                     each.record,
                     each.range,
                     each.within != nullptr ? *each.within : Hyperslab::of(variable.record_shape()),
                     {each.data, each.data + each.range.count * size_of(variable.type)}});
    }
    const std::vector<Bytes> all = crew_.gather_all(encode(own));
    on_first_back([&] {
      for (const Bytes& bytes : all) {
        for (const Part& part : decode<std::vector<Part>>(bytes)) {
          const Write each{part.variable, part.record, part.range, part.values.data(), &part.within};
          file_->write({&each, 1});
        }
      }
    });
    header_.records = crew_.sum({file_ ? file_->records() : 0}).front();
  }

  void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) override {
    const std::vector<Bytes> all = crew_.gather_all(encode(Part{variable, 0, range, within, {}}));
    for (int back = 0; back < std::ssize(all); ++back) {
      const auto part = decode<Part>(all[back]);
      Bytes values(part.range.count * size_of(schema().variables[part.variable].type));
      on_first_back([&] { file_->read(part.variable, part.within, part.range, values.data()); });
      values = crew_.broadcast(std::move(values), 0);
      if (back == crew_.rank()) std::ranges::copy(values, out);
    }
  }

  void sync() override {
    on_first_back([&] { file_->sync(); });
  }

  void close(std::int64_t records) override {
    on_first_back([&] { file_->close(records); });
  }

 private:
  struct SharedHeader {
    Schema schema;
    std::int64_t records = 0;
    std::int64_t record_bytes = 0;
  };
  /// A Write that owns what it points to.
  struct Part {
    std::int32_t variable = 0;
    std::int64_t record = 0;
    Range range;
    Hyperslab within;
    Bytes values;
  };

  void on_first_back(const std::function<void()>& action) const {
    crew_.together([&] {
      if (crew_.rank() == 0) action();
    });
  }

  void share_header() {
    if (file_) header_ = {file_->schema(), file_->records(), file_->record_bytes()};
    header_ = decode<SharedHeader>(crew_.broadcast(encode(header_), 0));
  }

  const mpi::Communicator& crew_;
  mpi::Communicator alone_;
  std::unique_ptr<FormatFile> file_;  ///< Only the first back has it.
  SharedHeader header_;
};

}  // namespace

std::unique_ptr<FormatFile> open_on_first_back(const mpi::Communicator& crew, const OpenOnCrew& open) {
  return std::make_unique<FirstBackFile>(crew, open);
}

}  // namespace sluice::internal::daemon
