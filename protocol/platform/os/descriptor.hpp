#pragma once

#include <filesystem>
#include <string>
#include <utility>

#include "protocol/base/error.hpp"

namespace sluice::internal::os {

/// "`what`: " and the text of errno.
Error system_error(std::string_view what, Code code = Code::io);

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  static Descriptor open(const std::filesystem::path& path, int flags, unsigned mode = 0666);
  /// A new file in the folder of `beside`, which has no name and goes when it is closed.
  static Descriptor nameless(const std::filesystem::path& beside);

  [[nodiscard]] int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  [[nodiscard]] std::int64_t size_bytes() const;
  /// Shorter than `size_bytes` only at the end of the file.
  [[nodiscard]] std::string read_at(std::int64_t offset, std::int64_t size_bytes) const;
  void write_at(std::int64_t offset, std::string_view bytes) const;
  void resize(std::int64_t size_bytes) const;
  void sync() const;

 private:
  int number_ = -1;
};

/// The whole of a file or a pipe, which must not be larger than `most_bytes`.
std::string read_file(const std::filesystem::path& path, std::int64_t most_bytes);

}  // namespace sluice::internal::os
