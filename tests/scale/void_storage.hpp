#pragma once

#include <stdexcept>

#include "daemon/core/files/storage.hpp"

namespace sluice::internal::scale {
/// A Storage that only counts the elements that are written and read, and keeps the latest schema. All backs
/// share it.
class VoidStorage final : public daemon::Storage {
 public:
  std::unique_ptr<daemon::OutputFile> open(const std::string& path, const Schema& schema,
                                           std::optional<std::int64_t> /*resumed_records*/) override {
    header_ = Header::of(schema, 1);
    return std::make_unique<Output>(*this, path);
  }
  std::unique_ptr<daemon::GroupFile> open_shared(const std::string& /*path*/,
                                                 const Schema& /*header*/) override {
    throw std::logic_error("there are no groups");
  }
  daemon::FileProbe probe(const std::string& path) override { return {path, daemon::FileStamp{}}; }
  std::unique_ptr<daemon::InputFile> open_input(const std::string& /*path*/,
                                                std::optional<std::int64_t> /*records*/) override {
    return std::make_unique<Input>(*this);
  }

  std::int64_t elements = 0;  ///< The number of elements written or read.

 private:
  class Output final : public daemon::OutputFile {
   public:
    Output(VoidStorage& storage, std::string path) : storage_(storage), path_(std::move(path)) {}

    [[nodiscard]] std::optional<std::int64_t> inherited_records() const override { return std::nullopt; }
    [[nodiscard]] bool replaces_another() const override { return false; }
    [[nodiscard]] std::string path() const override { return path_; }
    [[nodiscard]] std::string partial_path() const override { return path_ + ".partial"; }
    void update_attributes(const Schema& /*schema*/) override {}
    void begin(std::int64_t /*record*/) override {}
    void write(std::span<const daemon::Write> batch) override {
      for (const daemon::Write& each : batch) storage_.elements += each.range.count;
    }
    void read(const daemon::Write& /*where*/, std::byte* /*out*/) override {}
    void confirm_records(std::int64_t /*records*/) override {}
    void publish() override {}
    void discard() override {}

   private:
    VoidStorage& storage_;
    std::string path_;
  };

  class Input final : public daemon::InputFile {
   public:
    explicit Input(VoidStorage& storage) : storage_(storage) {}

    [[nodiscard]] const Header& header() const override { return storage_.header_; }
    void read(std::int32_t /*variable*/, const Hyperslab& /*within*/, Range range,
              std::byte* /*out*/) override {
      storage_.elements += range.count;
    }

   private:
    VoidStorage& storage_;
  };

  Header header_;
};

}  // namespace sluice::internal::scale
