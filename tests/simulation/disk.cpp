#include "tests/simulation/disk.hpp"

#include <algorithm>
#include <deque>
#include <utility>

namespace sluice::internal::simulation {

namespace {

/// Calls `visit` with each run of consecutive elements of `shape` that `range` of `within` covers. Without
/// `within`, the range is of the whole shape.
template <class Visitor>
void for_each_row(std::span<const Dimension> shape, const Hyperslab* within, Range range,
                  const Visitor& visit) {
  if (range.count == 0) return;
  expect_that((within == nullptr || within->fits(shape)) && range.first >= 0 &&
                  range.end() <= (within != nullptr ? within->elements() : count_cells(shape)),
              "a range is outside its variable");
  if (within == nullptr) return visit(range);
  // A row spans the fastest dimensions that are whole, and the part of the next one.
  std::int64_t length = 1;
  for (std::size_t d = shape.size(); d-- > 0;) {
    length *= within->count[d];
    if (within->count[d] < shape[d].length) break;
  }
  for (std::int64_t at = range.first; at < range.end();) {
    Range row{0, std::min(length - at % length, range.end() - at)};
    std::int64_t rest = at;
    std::int64_t stride = 1;
    for (std::size_t d = shape.size(); d-- > 0; rest /= within->count[d], stride *= shape[d].length)
      row.first += (within->start[d] + rest % within->count[d]) * stride;
    visit(row);
    at += row.count;
  }
}

}  // namespace

Disk::File& Disk::create(const std::string& path, const Schema& schema) {
  return files.try_emplace(path, File{.schema = schema, .inode = ++inodes_}).first->second;
}

Bytes& Disk::File::record_of(std::int32_t variable, std::int64_t record) {
  const Variable& definition = schema.variables.at(variable);
  Bytes& bytes = data[{variable, definition.has_records() ? record : 0}];
  if (bytes.empty()) bytes.resize(definition.geometry().size_bytes(), std::byte{0xab});
  return bytes;
}

class Disk::BackDeferredWrites final : public daemon::DeferredWrites {
 public:
  BackDeferredWrites(daemon::GroupFile& file, File& stored, std::int64_t record)
      : file_(file), stored_(stored), record_(record) {}

  void add(std::span<const daemon::Write> batch) override {
    for (const daemon::Write& write : batch) {
      const std::int64_t size = size_of(file_.header().variables[write.variable].type);
      daemon::Write& kept = writes_.emplace_back(write);
      kept.data = data_.emplace_back(write.data, write.data + write.range.count * size).data();
      if (write.within != nullptr) kept.within = &parts_.emplace_back(*write.within);
    }
  }
  /// The backs run one after another, so none can learn what the others have found. But the members always
  /// agree and write whole records, so the file's contents alone decide the result.
  daemon::Comparison compare(std::int32_t variable, daemon::Tolerance /*tolerance*/) override {
    const Variable& definition = file_.header().variables[variable];
    const Bytes& found = stored_.record_of(variable, record_);
    const bool has_values = daemon::compare_values(definition, 0, found, found).finds_values;
    for (const daemon::Write& write : writes_) {
      if (write.variable != variable) continue;
      const std::size_t size = size_of(definition.type);
      const auto theirs = std::span(found).subspan(write.range.first * size, write.range.count * size);
      expect_that(!daemon::compare_values(definition, 0, {write.data, theirs.size()}, theirs).conflict,
                  "a member is compared with values that no member wrote");
    }
    return {.finds_values = has_values, .adds_values = !has_values};
  }
  void merge(std::int32_t /*variable*/) override { expect_that(false, "a whole record is merged"); }
  Bytes values(std::int32_t /*variable*/) override { throw std::logic_error("no file has a time axis"); }
  void replay(std::int32_t variable) override {
    std::vector<daemon::Write> batch = writes_;
    std::erase_if(batch, [&](const daemon::Write& each) { return each.variable != variable; });
    file_.write(batch);
  }

 private:
  daemon::GroupFile& file_;
  File& stored_;
  std::int64_t record_;
  std::vector<daemon::Write> writes_;
  std::deque<Bytes> data_;
  std::deque<Hyperslab> parts_;
};

class Disk::BackFile final : public daemon::GroupFile {
 public:
  BackFile(Disk& disk, std::size_t back, std::string path, Schema header, const Outcome& opened,
           std::optional<std::int64_t> inherited_records)
      : disk_(disk),
        back_(back),
        path_(std::move(path)),
        header_(std::move(header)),
        file_(*opened.file),
        replaces_another_(opened.replaces_another),
        inherited_records_(inherited_records) {
    const int crew = disk.backs_[back].crew;
    expect_that(std::exchange(file_.writers, crew).value_or(crew) == crew, "two crews have one file open");
  }
  BackFile(const BackFile&) = delete;
  BackFile& operator=(const BackFile&) = delete;
  ~BackFile() override { file_.writers.reset(); }

  static std::unique_ptr<GroupFile> open_shared(Disk& disk, std::size_t back, const std::string& path,
                                                const Schema& schema) {
    const Outcome opened =
        disk.join_collective(back, "open", path, [&] { return Outcome{.file = &disk.create(path, schema)}; });
    return std::make_unique<BackFile>(disk, back, path, schema, opened, std::nullopt);
  }

  [[nodiscard]] std::optional<std::int64_t> inherited_records() const override { return inherited_records_; }
  [[nodiscard]] bool replaces_another() const override { return replaces_another_; }
  [[nodiscard]] std::string path() const override { return path_; }
  [[nodiscard]] std::string partial_path() const override { return path_ + ".partial"; }
  void update_attributes(const Schema& schema) override {
    join_collective("attributes");
    header_ = schema;
    file_.schema.attributes = schema.attributes;
  }
  [[nodiscard]] const Schema& header() const override { return header_; }
  void confirm(std::int32_t member, const daemon::MemberProgress& /*progress*/) override {
    join_collective("vouch " + std::to_string(member));
  }
  void extend(const Schema& wanted, const std::function<void(const daemon::Writer&)>& fill) override {
    join_collective("extend");
    file_.schema = header_ = wanted;
    is_in_copy_ = true;
    fill([this](std::span<const daemon::Write> batch) { write(batch); });
    is_in_copy_ = false;
  }
  std::unique_ptr<daemon::DeferredWrites> defer_writes() override {
    return std::make_unique<BackDeferredWrites>(*this, file_, record_);
  }
  std::unique_ptr<daemon::ParkedFile> park() override {
    join_collective("park");
    return std::make_unique<Parked>(*this);
  }
  void begin(std::int64_t record) override {
    join_collective("begin " + std::to_string(record));
    record_ = record;
  }
  void read(const daemon::Write& where, std::byte* out) override {
    join_collective("read back");
    const Variable& variable = file_.schema.variables.at(where.variable);
    const std::int64_t size = size_of(variable.type);
    const Bytes& bytes = file_.record_of(where.variable, where.record);
    for_each_row(variable.record_shape(), where.within, where.range,
                 [&](Range row) { out = std::copy_n(&bytes[row.first * size], row.count * size, out); });
  }

  [[nodiscard]] ByteOrder fastest_order() const override {
    return file_.inode % 2 == 0 ? ByteOrder::host : ByteOrder::swapped;
  }

  void write(std::span<const daemon::Write> batch) override {
    const auto failure = attempt([&] { join_collective("write"); });
    const std::size_t call = disk_.backs_[back_].calls_made;
    for (const auto& [variable, record, range, data, within, order] :
         batch.first(failure ? batch.size() / 2 : batch.size())) {
      const std::int64_t size = size_of(file_.schema.variables.at(variable).type);
      Bytes& bytes = file_.record_of(variable, record);
      const auto shape = file_.schema.variables.at(variable).record_shape();
      const std::byte* next = data;
      for_each_row(shape, within, range, [&](Range row) {
        disk_.rows_.push_back({call, &bytes[row.first * size], {next, next + row.count * size}});
        next += row.count * size;
        if (order == ByteOrder::host) return;
        expect_that(order == fastest_order(), "a file got swapped values that it did not ask for");
        auto& [number, place, values] = disk_.rows_.back();
        for (auto value = values.begin(); value != values.end(); value += size)
          std::reverse(value, value + size);
      });
    }
    raise_if(failure);
  }

  void confirm_records(std::int64_t records) override {
    join_collective("settle " + std::to_string(records));
    file_.confirmed_records = records;
    file_.is_confirmed = true;
    ++file_.confirmations;
  }
  void publish() override {
    disk_.join_collective(back_, "publish", path_, [&] {
      disk_.publish(path_);
      return Outcome{};
    });
  }
  void discard() override {
    disk_.join_collective(back_, "discard", path_, [&] {
      disk_.remove(disk_.files, path_);
      disk_.files.insert(disk_.older_.extract(path_));
      return Outcome{};
    });
  }

 private:
  class Parked final : public daemon::ParkedFile {
   public:
    explicit Parked(const BackFile& file)
        : disk_(file.disk_), back_(file.back_), path_(file.path_), header_(file.header_) {}
    std::unique_ptr<GroupFile> reopen() override { return open_shared(disk_, back_, path_, header_); }

   private:
    Disk& disk_;
    std::size_t back_;
    std::string path_;
    Schema header_;
  };

  void join_collective(std::string call) {
    disk_.join_collective(back_, std::move(call), path_, nullptr, !is_in_copy_);
  }

  Disk& disk_;
  std::size_t back_;
  std::string path_;
  Schema header_;
  File& file_;
  bool replaces_another_;
  std::optional<std::int64_t> inherited_records_;
  std::int64_t record_ = 0;  ///< The last that was begun.
  /// No failure is injected while this is set, because it would have the same effect as a failure of the
  /// whole `extend`.
  bool is_in_copy_ = false;
};

class Disk::BackInput final : public daemon::InputFile {
 public:
  BackInput(Disk& disk, std::size_t back, std::string path, File& file, std::optional<std::int64_t> records)
      : disk_(disk),
        back_(back),
        path_(std::move(path)),
        file_(file),
        header_(Header::of(file.schema, records.value_or(file.confirmed_records))) {}

  [[nodiscard]] const Header& header() const override { return header_; }
  void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) override {
    disk_.join_collective(back_, "read of inode " + std::to_string(file_.inode), path_);
    const std::int64_t size = size_of(header_.variables.at(variable).type);
    const std::int64_t elements = file_.schema.variables[variable].geometry().elements();
    for_each_row(header_.variables[variable].dimensions, &within, range, [&](Range row) {
      for (std::int64_t at = row.first; at < row.end();) {
        const std::int64_t count = std::min(elements - at % elements, row.end() - at);
        out = std::copy_n(file_.record_of(variable, at / elements).begin() + at % elements * size,
                          count * size, out);
        at += count;
      }
    });
  }

 private:
  Disk& disk_;
  std::size_t back_;
  std::string path_;
  File& file_;
  Header header_;
};

class Disk::BackStorage final : public daemon::Storage {
 public:
  BackStorage(Disk& disk, std::size_t back) : disk_(disk), back_(back) {}

  std::unique_ptr<daemon::OutputFile> open(const std::string& path, const Schema& schema,
                                           std::optional<std::int64_t> resumed_records) override {
    const Outcome opened = disk_.join_collective(back_, "open", path, [&] {
      return resumed_records ? disk_.resume(path, schema, *resumed_records) : disk_.replace(path, schema);
    });
    if (opened.file == nullptr) return nullptr;
    return std::make_unique<BackFile>(disk_, back_, path, schema, opened, resumed_records);
  }

  std::unique_ptr<daemon::GroupFile> open_shared(const std::string& path, const Schema& schema) override {
    return BackFile::open_shared(disk_, back_, path, schema);
  }

  daemon::FileProbe probe(const std::string& path) override {
    const auto look = [&] {
      const File* file = disk_.find(path);
      if (file == nullptr) return Outcome{};
      return Outcome{.stamp = daemon::FileStamp{.inode = file->inode,
                                                .size_bytes = file->confirmed_records,
                                                .modified_ns = file->confirmations}};
    };
    return {path, disk_.join_collective(back_, "look for", path, look).stamp};
  }

  std::unique_ptr<daemon::InputFile> open_input(const std::string& path,
                                                std::optional<std::int64_t> records) override {
    File* file =
        disk_.join_collective(back_, "open input", path, [&] { return Outcome{.file = disk_.find(path)}; })
            .file;
    expect_that(file != nullptr, "a back opens a file that is not there");
    return std::make_unique<BackInput>(disk_, back_, path, *file, records);
  }

 private:
  Disk& disk_;
  std::size_t back_;
};

std::unique_ptr<daemon::Storage> Disk::storage_for_back(int crew) {
  backs_.push_back({crew});
  return std::make_unique<BackStorage>(*this, backs_.size() - 1);
}

/// Makes one back take part in a collective call. Only the first back to come runs `action`, and the others
/// get its outcome. Throws if the call fails.
Disk::Outcome Disk::join_collective(std::size_t back, std::string call, const std::string& path,
                                    const std::function<Outcome()>& action, bool may_fail) {
  std::vector<Collective>& calls = calls_[backs_[back].crew];
  const std::size_t index = backs_[back].calls_made++;
  call.append(" ").append(path);
  if (index == calls.size()) {
    Outcome& outcome = calls.emplace_back(Collective{std::move(call)}).outcome;
    if (may_fail && draw_failure(path)) {
      outcome.failure = {Code::io, "the disk failed"};
    } else if (action) {
      outcome.failure = attempt([&] { outcome = action(); });
    }
  } else {
    expect_that(calls[index].call == call, "back ", back, " calls '", call, "' where another called '",
                calls[index].call, "'");
  }
  raise_if(calls[index].outcome.failure);
  return calls[index].outcome;
}

bool Disk::draw_failure(const std::string& path) {
  const bool is_unlucky = can_fail() && random_.one_in(failure_odds_);
  if (folder_.path.empty() || !path.starts_with(folder_.path)) return is_unlucky;
  const bool is_planned = folder_.calls_before_failure && (*folder_.calls_before_failure)-- == 0;
  const bool fails = is_planned || (is_unlucky && folder_.fails_at_random);
  folder_.has_failed = folder_.has_failed || fails;
  return fails;
}

void Disk::set_failures(std::string folder, bool fails_at_random, std::optional<std::int64_t> failing_call) {
  folder_ = {std::move(folder), fails_at_random, failing_call};
}

/// Finds a file by its final name, or by its .partial name.
Disk::File* Disk::find(const std::string& path) {
  const bool is_partial = path.ends_with(".partial");
  const auto found = files.find(is_partial ? path.substr(0, path.rfind('.')) : path);
  if (found != files.end() && found->second.is_published != is_partial) return &found->second;
  return older_.contains(path) ? &older_.at(path) : nullptr;
}

void Disk::remove(Files& from, const std::string& path) {
  if (auto file = from.extract(path)) removed_.push_back(std::move(file));
}

void Disk::remove_all(const std::string& prefix) {
  for (Files* from : {&files, &older_}) {
    for (auto next = from->lower_bound(prefix); next != from->end() && next->first.starts_with(prefix);)
      removed_.push_back(from->extract(next++));
  }
}

void Disk::publish(const std::string& path) {
  files.at(path).is_published = true;
  remove(older_, path);
}

/// Gives a file that was left as .partial its final name, by the rules of the real storage.
void Disk::recover(const std::string& path, std::int64_t records) {
  const File* partial = find(path + ".partial");
  const File* file = partial != nullptr ? partial : find(path);
  if (file == nullptr) throw Error(Code::io, "there is no such file");
  if (partial == nullptr) return;
  expect_that(!partial->writers, path, " is recovered while it is open");
  if (partial->confirmed_records < records)
    throw Error(Code::mismatch, "its .partial file has too few records");
  publish(path);
}

Disk::Outcome Disk::resume(const std::string& path, const Schema& schema, std::int64_t records) {
  recover(path, records);
  if (schema.variables.empty()) return {};
  File& file = files.at(path);
  if (file.confirmed_records < records) throw Error(Code::mismatch, "it has too few records");
  expect_that(
      std::ranges::equal(file.schema.variables, schema.variables, {}, &Variable::name, &Variable::name), path,
      " is continued with other variables");
  std::erase_if(file.data, [&](const auto& entry) {
    return schema.variables[entry.first.first].has_records() && entry.first.second >= records;
  });
  file.confirmed_records = records;
  file.is_published = false;
  return {.file = &file};
}

Disk::Outcome Disk::replace(const std::string& path, const Schema& schema) {
  if (const auto found = files.find(path); found != files.end()) {
    expect_that(!found->second.writers, path, " is replaced while it is open");
    if (schema.options.existing == Existing::refuse) throw Error(Code::exists, "it already exists");
    if (found->second.is_published) older_.insert(files.extract(found));
    remove(files, path);
  }
  return {.file = &create(path, schema), .replaces_another = older_.contains(path)};
}

void Disk::finish_job() {
  while (!rows_.empty()) {
    const std::size_t call = std::ranges::min_element(rows_, {}, &Row::call)->call;
    for (const Row& row : rows_) {
      if (row.call == call) std::ranges::copy(row.bytes, row.destination);
    }
    std::erase_if(rows_, [&](const Row& row) { return row.call == call; });
  }
}

void Disk::expect_crews_in_step() const {
  for (const auto [crew, calls_made] : backs_) {
    expect_that(calls_made == (calls_.contains(crew) ? calls_.at(crew).size() : 0),
                "the backs of a crew made different numbers of collective calls");
  }
}

}  // namespace sluice::internal::simulation
