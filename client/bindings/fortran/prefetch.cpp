// sluice_prefetch for Fortran, whose array need not be contiguous, and the calls that end such a read.
#include <ISO_Fortran_binding.h>
#include <sluice/bindings.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "client/bindings/fortran/arguments.hpp"

using namespace sluice::fortran;

namespace {

/// Describes where the elements of a Fortran array are in memory.
class Section {
 public:
  explicit Section(const CFI_cdesc_t& array)
      : first_(static_cast<char*>(array.base_addr)),
        element_bytes_(static_cast<CFI_index_t>(array.elem_len)),
        dimensions_(&array.dim[0], &array.dim[0] + array.rank),
        size_bytes_(element_bytes_) {
    for (const CFI_dim_t& dimension : dimensions_) {
      if (dimension.extent > 1 && dimension.sm != size_bytes_) has_gaps_ = true;
      size_bytes_ *= dimension.extent;
    }
  }

  [[nodiscard]] char* first() const { return size_bytes_ > 0 ? first_ : nullptr; }
  [[nodiscard]] bool is_contiguous() const { return !has_gaps_ || size_bytes_ <= 0; }

  [[nodiscard]] std::vector<char> packed() const {
    std::vector<char> bytes(size_bytes_);
    for_each_run([&](const char* run, CFI_index_t offset, CFI_index_t size) {
      std::memcpy(&bytes[offset], run, size);
    });
    return bytes;
  }
  void unpack(const std::vector<char>& bytes) const {
    for_each_run(
        [&](char* run, CFI_index_t offset, CFI_index_t size) { std::memcpy(run, &bytes[offset], size); });
  }

 private:
  template <class Visitor>
  void for_each_run(const Visitor& visit) const {
    const bool has_rows = dimensions_[0].sm == element_bytes_;
    const CFI_index_t run_bytes = element_bytes_ * (has_rows ? dimensions_[0].extent : 1);
    std::vector<CFI_index_t> index(dimensions_.size());
    CFI_index_t position = 0;
    for (CFI_index_t offset = 0; offset < size_bytes_; offset += run_bytes) {
      visit(first_ + position, offset, run_bytes);
      for (std::size_t d = has_rows ? 1 : 0; d < dimensions_.size(); ++d) {
        position += dimensions_[d].sm;
        if (++index[d] < dimensions_[d].extent) break;
        position -= dimensions_[d].sm * dimensions_[d].extent;
        index[d] = 0;
      }
    }
  }

  char* first_;
  CFI_index_t element_bytes_;
  std::vector<CFI_dim_t> dimensions_;
  CFI_index_t size_bytes_;
  bool has_gaps_ = false;
};

/// A read into a section that is not contiguous. The values go to `packed`, and are copied to the section
/// when the caller sees that the ticket is done.
struct PackedRead {
  Section destination;
  std::vector<char> packed;
};

struct PackedReads {
  std::mutex mutex;
  std::map<std::pair<sluice_context*, sluice_ticket>, PackedRead> pending;
};

/// The object is never destroyed, because a program may exit while reads are pending.
PackedReads& packed_reads() {
  static auto* const instance = new PackedReads;
  return *instance;
}

void end_read(sluice_context* context, sluice_ticket ticket, int code) {
  std::unique_lock lock(packed_reads().mutex);
  const auto entry = packed_reads().pending.extract({context, ticket});
  lock.unlock();
  if (entry && code == SLUICE_OK) entry.mapped().destination.unpack(entry.mapped().packed);
}

int type_of(const CFI_cdesc_t& array) {
  for (const auto& [own, code] : {std::pair<int, int>{CFI_type_int8_t, SLUICE_BYTE},
                                  {CFI_type_int16_t, SLUICE_SHORT},
                                  {CFI_type_int32_t, SLUICE_INT},
                                  {CFI_type_int64_t, SLUICE_INT64},
                                  {CFI_type_float, SLUICE_FLOAT},
                                  {CFI_type_double, SLUICE_DOUBLE},
                                  {CFI_type_char, SLUICE_CHAR}}) {
    if (array.type == own) return code;
  }
  throw std::invalid_argument("data must be of int8 to int64, real32, real64 or character");
}

/// Returns the lengths, slowest first. The characters of a string are the fastest dimension.
std::vector<int64_t> lengths_of(const CFI_cdesc_t& array) {
  std::vector<int64_t> lengths;
  for (CFI_rank_t d = array.rank; d-- > 0;) lengths.push_back(array.dim[d].extent);
  if (array.type == CFI_type_char) lengths.push_back(static_cast<int64_t>(array.elem_len));
  return lengths;
}

/// Returns the values of a scalar or a list of either integer kind. An absent argument has no values.
std::vector<int64_t> integers_of(const CFI_cdesc_t* argument) {
  if (argument == nullptr) return {};
  if (argument->rank > 1 || (argument->type != CFI_type_int32_t && argument->type != CFI_type_int64_t))
    throw std::invalid_argument("layout, record, start and count must be integers of kind int32 or int64");
  const CFI_dim_t list = argument->rank == 0 ? CFI_dim_t{.extent = 1} : argument->dim[0];
  std::vector<int64_t> values;
  for (CFI_index_t i = 0; i < list.extent; ++i) {
    const void* at = static_cast<const char*>(argument->base_addr) + i * list.sm;
    values.push_back(argument->type == CFI_type_int32_t ? *static_cast<const int32_t*>(at)
                                                        : *static_cast<const int64_t*>(at));
  }
  return values;
}

int64_t integer_or_none(const CFI_cdesc_t* argument) {
  const auto values = integers_of(argument);
  return values.empty() ? int64_t{SLUICE_NONE} : values.front();
}

/// Returns the text without its trailing blanks.
std::string text_of(const CFI_cdesc_t* argument) {
  if (argument == nullptr) return "";
  if (argument->type != CFI_type_char) throw std::invalid_argument("dims and hints must be strings");
  const std::string text(static_cast<const char*>(argument->base_addr), argument->elem_len);
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Sets `stat` and `errmsg`, or stops the program, as `report` does in basics.f90.
void report(int code, std::string message, const CFI_cdesc_t* stat, const CFI_cdesc_t* errmsg) {
  if (stat != nullptr && stat->type == CFI_type_int32_t) {
    *static_cast<int32_t*>(stat->base_addr) = code;
  } else if (stat != nullptr && stat->type == CFI_type_int64_t) {
    *static_cast<int64_t*>(stat->base_addr) = code;
  } else if (code != SLUICE_OK) {
    std::fputs(("sluice: " + message + '\n').c_str(), stderr);
    std::exit(EXIT_FAILURE);  // NOLINT(concurrency-mt-unsafe): so is ERROR STOP.
  }
  if (code == SLUICE_OK || errmsg == nullptr || errmsg->type != CFI_type_char) return;
  message.resize(errmsg->elem_len, ' ');
  std::ranges::copy(message, static_cast<char*>(errmsg->base_addr));
}

}  // namespace

extern "C" {

void sluice_bridge_prefetch(sluice_context* const* context, const CFI_cdesc_t* path, const CFI_cdesc_t* var,
                            const CFI_cdesc_t* data, sluice_ticket* ticket, const CFI_cdesc_t* layout,
                            const CFI_cdesc_t* record, const CFI_cdesc_t* dims, const CFI_cdesc_t* start,
                            const CFI_cdesc_t* count, const CFI_cdesc_t* hints, const CFI_cdesc_t* stat,
                            const CFI_cdesc_t* errmsg) try {
  *ticket = 0;
  const int64_t number = integer_or_none(record);
  if (number < 1 && number != SLUICE_NONE) throw std::invalid_argument("records count from 1");
  std::vector<int64_t> starts = integers_of(start);
  const auto counts = count != nullptr ? integers_of(count) : std::vector<int64_t>(starts.size(), 1);
  const std::string names = text_of(dims);
  if (starts.size() != words_of(names).size() || counts.size() != starts.size())
    throw std::invalid_argument("start and count need an entry for each name in dims");
  for (int64_t& each : starts) --each;

  const Section section(*data);
  const std::vector<int64_t> lengths = lengths_of(*data);
  // It starts as a copy, since a read leaves some elements untouched.
  std::vector<char> packed = section.is_contiguous() ? std::vector<char>() : section.packed();
  const int code = sluice_binding_prefetch(
      *context, text_of(path).c_str(), text_of(var).c_str(), number < 1 ? number : number - 1, names.c_str(),
      starts.data(), counts.data(), static_cast<sluice_id>(integer_or_none(layout)), type_of(*data),
      packed.empty() ? section.first() : packed.data(), static_cast<int>(lengths.size()), lengths.data(),
      Hints(text_of(hints).c_str()).handle(), ticket);
  if (code == SLUICE_OK && !packed.empty()) {
    const std::scoped_lock lock(packed_reads().mutex);
    packed_reads().pending.emplace(std::pair(*context, *ticket), PackedRead{section, std::move(packed)});
  }
  report(code, sluice_last_error(), stat, errmsg);
} catch (const std::invalid_argument& error) {
  report(SLUICE_EINVAL, error.what(), stat, errmsg);
} catch (const std::bad_alloc&) {
  report(SLUICE_ENOMEM, "out of memory", stat, errmsg);
}

int sluice_bridge_wait(sluice_context* context, sluice_ticket ticket) {
  const int code = sluice_wait(context, ticket);
  // If the call is refused because another thread is in one, the read goes on and still needs its buffer.
  if (code != SLUICE_EORDER) end_read(context, ticket, code);
  return code;
}

int sluice_bridge_test(sluice_context* context, sluice_ticket ticket, int* done) {
  *done = 0;
  const int code = sluice_test(context, ticket, done);
  if (*done != 0) end_read(context, ticket, code);
  return code;
}

int sluice_bridge_disconnect(sluice_context* context) {
  const int code = sluice_disconnect(context);
  if (code == SLUICE_EORDER) return code;  // The call was refused, as it is from a handler.
  const std::scoped_lock lock(packed_reads().mutex);
  std::erase_if(packed_reads().pending, [&](const auto& entry) { return entry.first.first == context; });
  return code;
}
}
