#include "tests/simulation/disk.hpp"

#include <algorithm>

#include "protocol/error.hpp"

namespace sluice::simulation {

Bytes& Disk::File::record_of(std::int32_t variable, std::int64_t record) {
  const Variable& definition = schema.variables.at(variable);
  return data
      .try_emplace({variable, definition.has_records() ? record : 0}, definition.geometry().size_bytes(),
                   std::byte{0xab})
      .first->second;
}

class Disk::BackFile final : public daemon::OutputFile {
 public:
  BackFile(Disk& disk, std::size_t back, std::string path)
      : disk_(disk), back_(back), path_(std::move(path)) {}

  [[nodiscard]] std::optional<std::int64_t> inherited_records() const override { return std::nullopt; }
  [[nodiscard]] bool replaces_another() const override { return false; }
  void update_attributes(const Schema& /*schema*/) override { join("attributes"); }
  void begin(std::int64_t record) override { join(cat("begin ", record)); }

  void write(std::span<const daemon::Write> batch) override {
    const auto failure = attempt([&] { join("write"); });
    File& file = disk_.files.at(path_);
    for (const auto& [variable, record, range, data] :
         batch.first(failure ? batch.size() / 2 : batch.size())) {
      const std::int64_t size = size_of(file.schema.variables.at(variable).type);
      Bytes& bytes = file.record_of(variable, record);
      expect_that(range.first >= 0 && range.end() * size <= std::ssize(bytes),
                  "a write is outside its variable");
      std::copy_n(data, range.count * size, bytes.begin() + range.first * size);
    }
    raise_if(failure);
  }

  void settle(std::int64_t records) override {
    join(cat("settle ", records));
    disk_.files.at(path_).settled_records = records;
    disk_.files.at(path_).is_settled = true;
  }
  void publish() override {
    join("publish");
    disk_.files.at(path_).is_published = true;
  }
  void discard() override {
    join("discard");
    disk_.files.at(path_).is_settled = false;
  }

 private:
  void join(const std::string& call) { disk_.join(back_, call + " of " + path_); }

  Disk& disk_;
  std::size_t back_;
  std::string path_;
};

class Disk::BackStorage final : public daemon::Storage {
 public:
  BackStorage(Disk& disk, std::size_t back) : disk_(disk), back_(back) {}

  std::unique_ptr<daemon::OutputFile> open(const std::string& path, const Schema& schema) override {
    disk_.join(back_, "open " + path);
    disk_.files.try_emplace(path, File{schema});
    return std::make_unique<BackFile>(disk_, back_, path);
  }

 private:
  Disk& disk_;
  std::size_t back_;
};

std::unique_ptr<daemon::Storage> Disk::storage_for_back() {
  calls_made_.push_back(0);
  return std::make_unique<BackStorage>(*this, calls_made_.size() - 1);
}

void Disk::join(std::size_t back, const std::string& call) {
  const std::size_t index = calls_made_[back]++;
  if (index == calls_.size()) calls_.push_back({call, can_fail() && random_.one_in(failure_odds_)});
  expect_that(calls_[index].call == call, "back ", back, " calls '", call, "' where another called '",
              calls_[index].call, "'");
  if (calls_[index].fails) throw Error(Code::io, "the disk failed");
}

void Disk::expect_crew_in_step() const {
  expect_that(std::ranges::all_of(calls_made_, [&](std::size_t made) { return made == calls_.size(); }),
              "the backs made different numbers of collective calls");
}

}  // namespace sluice::simulation
