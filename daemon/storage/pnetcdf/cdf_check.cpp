#include "daemon/storage/pnetcdf/cdf_check.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "protocol/base/limits.hpp"
#include "protocol/model/types.hpp"
#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::daemon {
namespace {

/// Parses a header by the grammar of the netCDF classic formats, and keeps nothing but the dimensions'
/// lengths.
class HeaderChecker {
 public:
  explicit HeaderChecker(const std::filesystem::path& path)
      : file_(os::Descriptor::open(path, O_RDONLY)), size_bytes_(file_.size_bytes()) {}

  void walk() {
    const std::string signature = file_.read_at(0, 4);
    if (signature != "CDF\1" && signature != "CDF\2" && signature != "CDF\5") {
      throw Error(Code::mismatch, "it is not a CDF-1, CDF-2 or CDF-5 file");
    }
    version_ = signature.back();
    at_ = 4;
    count(limits::records);
    for (std::int64_t left = list(dimension_tag, limits::collection_dimensions); left > 0; --left) {
      name();
      lengths_.push_back(count(limits::variable_bytes));
    }
    attributes();
    for (std::int64_t left = list(variable_tag, limits::collection_variables); left > 0; --left) variable();
  }

 private:
  static constexpr int dimension_tag = 10;
  static constexpr int variable_tag = 11;
  static constexpr int attribute_tag = 12;

  void require(bool condition) const {
    if (!condition)
      throw Error(Code::mismatch, "its header is damaged or beyond the limits, near byte ", at_);
  }

  void skip(std::int64_t size_bytes) {
    at_ += round_up(size_bytes, 4);
    if (at_ > size_bytes_) {
      throw Error(Code::mismatch, "it is cut short or damaged: it has ", size_bytes_,
                  " bytes, but its header alone needs at least ", at_);
    }
  }

  std::int64_t number(std::int64_t width, std::int64_t most) {
    const std::int64_t start = at_;
    skip(width);
    if (at_ > block_start_ + std::ssize(block_)) {
      block_start_ = start;
      block_ = file_.read_at(start, 64 * kib);
      require(std::ssize(block_) >= width);
    }
    std::uint64_t value = 0;
    for (const char byte : block_.substr(start - block_start_, width))
      value = value << 8U | static_cast<unsigned char>(byte);
    require(std::cmp_less_equal(value, most));
    return static_cast<std::int64_t>(value);
  }

  std::int64_t count(std::int64_t most) { return number(version_ == 5 ? 8 : 4, most); }

  std::int64_t list(int tag, std::int64_t most) {
    const std::int64_t found = number(4, attribute_tag);
    const std::int64_t length = count(most);
    require(found == tag || (found == 0 && length == 0));
    return length;
  }

  void name() {
    const std::int64_t length = count(limits::name_bytes);
    require(length > 0);
    skip(length);
  }

  std::int64_t element_bytes() {
    const std::int64_t code = number(4, static_cast<int>(version_ == 5 ? Type::u64 : Type::f64));
    require(code > 0);
    return size_of(static_cast<Type>(code));
  }

  void attributes() {
    for (std::int64_t left = list(attribute_tag, limits::attributes); left > 0; --left) {
      name();
      const std::int64_t size_bytes = element_bytes();
      skip(size_bytes * count(gib));
    }
  }

  void variable() {
    name();
    std::int64_t elements = 1;
    for (std::int64_t left = count(limits::variable_dimensions); left > 0; --left) {
      const std::int64_t length = std::max<std::int64_t>(1, lengths_.at(count(std::ssize(lengths_) - 1)));
      require(length <= limits::variable_bytes / elements);
      elements *= length;
    }
    attributes();
    require(elements <= limits::variable_bytes / element_bytes());
    skip(version_ == 5 ? 8 : 4);  // This is the variable's size, which readers compute for themselves.
    number(version_ == 1 ? 4 : 8, std::int64_t{1} << 60);
  }

  os::Descriptor file_;
  std::int64_t size_bytes_;
  char version_ = 0;
  std::int64_t at_ = 0;
  std::int64_t block_start_ = 0;
  std::string block_;
  std::vector<std::int64_t> lengths_;
};

}  // namespace

void check_cdf_header(const std::filesystem::path& path) { HeaderChecker(path).walk(); }

}  // namespace sluice::internal::daemon
