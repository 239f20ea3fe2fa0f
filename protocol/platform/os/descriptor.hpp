#pragma once

#include <filesystem>
#include <string>
#include <utility>

#include "protocol/base/error.hpp"

namespace sluice::internal::os {

/// Makes an Error whose message is `what`, a colon and the text of errno.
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
  /// Creates a temporary file in the folder of `beside`. The file has no name, and is deleted when it is
  /// closed.
  static Descriptor temporary(const std::filesystem::path& beside);

  [[nodiscard]] int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  [[nodiscard]] std::int64_t size_bytes() const;
  /// The result is shorter than `size_bytes` only at the end of the file.
  [[nodiscard]] std::string read_at(std::int64_t offset, std::int64_t size_bytes) const;
  void write_at(std::int64_t offset, std::string_view bytes) const;
  void resize(std::int64_t size_bytes) const;
  void sync() const;

 private:
  int number_ = -1;
};

/// Reads a whole file or pipe. Throws if it is larger than `most_bytes`.
std::string read_file(const std::filesystem::path& path, std::int64_t most_bytes);

}  // namespace sluice::internal::os
