#include "daemon/storage/pnetcdf/pnetcdf_batch.hpp"

#include <pnetcdf.h>

#include <algorithm>
#include <cerrno>
#include <deque>

#include "daemon/storage/format/format.hpp"
#include "daemon/storage/pnetcdf/pnetcdf_status.hpp"
#include "daemon/storage/pnetcdf/pnetcdf_swap.hpp"
#include "protocol/platform/mpi/ucx_leaks.hpp"

namespace sluice::internal::daemon::pnetcdf {
namespace {

struct ReadCalls {
  static constexpr auto move_box = ncmpi_get_vara;
  static constexpr auto start_box = ncmpi_iget_vara;
  static constexpr auto start_boxes = ncmpi_iget_varn;
};

struct WriteCalls {
  static constexpr auto move_box = ncmpi_put_vara;
  static constexpr auto start_box = ncmpi_bput_vara;
  static constexpr auto start_boxes = ncmpi_bput_varn;
};

struct SwappedWriteCalls {
  static constexpr auto move_box = ncmpi_put_vara;
  static constexpr auto start_box = ncmpi_iput_vara;
  static constexpr auto start_boxes = ncmpi_iput_varn;
};

/// Whether the box is one run of bytes in the file.
bool is_contiguous(const Hyperslab& box, const Variable& variable) {
  bool spans_several = false;
  for (std::size_t i = 0; i < box.count.size(); ++i) {
    const std::int64_t length = variable.dimensions[i].length;
    if (length == unlimited ? box.count[i] > 1 : spans_several && box.count[i] < length) return false;
    spans_several = spans_several || box.count[i] > 1;
  }
  return true;
}

}  // namespace

Batch::Batch(int file, const Schema& schema, DataMode mode, Direction direction)
    : file_(file), schema_(schema), mode_(mode), direction_(direction), expected_bytes_(moved_bytes()) {
  if (mode_ == DataMode::collective) mpi::avoid_datatype_leak();
  errno = 0;
}

template <class Calls, class Byte>
void Batch::add(const Calls& calls, std::int32_t variable, const Hyperslab& within, Range range, Byte* data) {
  if (range.count == 0) return;
  const Variable& definition = schema_.variables[variable];
  expected_bytes_ += range.count * size_of(definition.type);
  const std::vector<Hyperslab> boxes = within.boxes(range);
  std::deque<std::vector<MPI_Offset>> numbers;
  std::vector<MPI_Offset*> starts;
  std::vector<MPI_Offset*> counts;
  for (const Hyperslab& box : boxes) {
    starts.push_back(numbers.emplace_back(box.start.begin(), box.start.end()).data());
    counts.push_back(numbers.emplace_back(box.count.begin(), box.count.end()).data());
  }
  // Collective calls are nonblocking, because a back with nothing to do can deadlock the blocking ones.
  const auto new_request = [&] {
    owners_.push_back(variable);
    return &requests_.emplace_back(NC_REQ_NULL);
  };
  // One request for all boxes saves a copy. But if a box spans several records, ncmpi_iget_varn of PnetCDF
  // 1.14.1 writes beyond the buffer, so such boxes get separate requests.
  const bool spans_records = definition.has_records() && std::ranges::any_of(boxes, [](const Hyperslab& box) {
                               return box.count[0] > 1;
                             });
  if (mode_ == DataMode::collective && !spans_records) {
    return record_status(calls.start_boxes(file_, variable, static_cast<int>(boxes.size()), starts.data(),
                                           counts.data(), data, 0, MPI_DATATYPE_NULL, new_request()),
                         variable);
  }
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    if (mode_ == DataMode::collective) {
      record_status(
          calls.start_box(file_, variable, starts[i], counts[i], data, 0, MPI_DATATYPE_NULL, new_request()),
          variable);
    } else {
      if (!is_contiguous(boxes[i], definition)) mpi::avoid_datatype_leak();
      record_status(calls.move_box(file_, variable, starts[i], counts[i], data, 0, MPI_DATATYPE_NULL),
                    variable);
    }
    data += boxes[i].elements() * size_of(definition.type);
  }
  if (mode_ == DataMode::independent) record_status(unreported_status(), variable);
}

void Batch::read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) {
  add(ReadCalls{}, variable, within, range, out);
}

void Batch::write_swapped(const Write& write) {
  const Variable& variable = schema_.variables[write.variable];
  const SkippedSwaps skipped;
  add(SwappedWriteCalls{}, write.variable, target_of(write, variable), write.range, write.data);
  const std::int64_t value_bytes = size_of(variable.type);
  if (value_bytes > 1 && skipped.size_bytes() != write.range.count * value_bytes)
    keep_first(failure_, Failure{Code::internal, "PnetCDF has swapped bytes that were swapped already"});
}

void Batch::write(std::span<const Write> writes) {
  // PnetCDF copies values in the host's order to swap their bytes. With one buffer for all, it need not copy
  // them again to join them.
  std::int64_t size_bytes = 0;
  for (const Write& each : writes) {
    if (each.order == ByteOrder::host)
      size_bytes += each.range.count * size_of(schema_.variables[each.variable].type);
  }
  has_buffer_ = mode_ == DataMode::collective && size_bytes > 0;
  if (has_buffer_) record_status(ncmpi_buffer_attach(file_, size_bytes), writes.front().variable);
  for (const Write& each : writes) {
    each.order == ByteOrder::swapped
        ? write_swapped(each)
        : add(WriteCalls{}, each.variable, target_of(each, schema_.variables[each.variable]), each.range,
              each.data);
  }
}

std::optional<Failure> Batch::finish() {
  if (mode_ == DataMode::independent) return failure_;
  std::vector<int> statuses(requests_.size(), NC_NOERR);
  // After a write, PnetCDF would swap back the values that it takes itself to have swapped in place.
  std::optional<SkippedSwaps> skipped;
  if (direction_ == Direction::write) skipped.emplace();
  int status = ncmpi_wait_all(file_, static_cast<int>(requests_.size()), requests_.data(), statuses.data());
  if (status == NC_NOERR) status = unreported_status();
  for (std::size_t i = 0; i < owners_.size(); ++i) record_status(statuses[i], owners_[i]);
  if (!owners_.empty()) record_status(status, owners_.front());
  if (has_buffer_) ncmpi_buffer_detach(file_);
  return failure_ ? failure_ : attempt([&] { check(status, activity()); });
}

int Batch::unreported_status() const {
  if (!has_unreported_failure(moved_bytes() < expected_bytes_)) return NC_NOERR;
  return direction_ == Direction::write ? NC_EWRITE : NC_EREAD;
}

std::int64_t Batch::moved_bytes() const {
  MPI_Offset total = 0;
  (direction_ == Direction::write ? ncmpi_inq_put_size : ncmpi_inq_get_size)(file_, &total);
  return total;
}

void Batch::record_status(int status, std::int32_t variable) {
  if (status == NC_NOERR || failure_) return;
  failure_ = {Code::io, cat(activity(), " variable ", quote(schema_.variables[variable].name),
                            " failed: ", cause_of(status))};
}

}  // namespace sluice::internal::daemon::pnetcdf
