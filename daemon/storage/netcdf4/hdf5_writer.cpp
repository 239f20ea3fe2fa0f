#include "daemon/storage/netcdf4/hdf5_writer.hpp"

#include <fcntl.h>

#include <algorithm>

#include "daemon/storage/netcdf4/hdf5_attributes.hpp"
#include "daemon/storage/netcdf4/netcdf4_definitions.hpp"
#include "daemon/storage/netcdf4/netcdf4_header.hpp"

namespace sluice::internal::daemon::netcdf4 {
namespace {

/// With more changes waiting in memory, they are committed in the middle of a frame. That is safe, because
/// the journal says which records count.
constexpr std::int64_t most_pending_bytes = 2 * mib;

}  // namespace

Hdf5Writer::Hdf5Writer(const std::filesystem::path& path, const Schema& schema, const UndoLog& log)
    : descriptor_(os::Descriptor::open(path, O_RDWR)), schema_(schema), log_(log), strings_(path) {
  open();
}

Hdf5Writer::~Hdf5Writer() { abandon(); }

void Hdf5Writer::open() {
  file_ = open_with_driver(target_.emplace(DriverTarget{AtomicFile(descriptor_)}));
  for (const Variable& variable : schema_.variables) datasets_.emplace_back(file_, variable);
}

void Hdf5Writer::abandon() {
  if (!target_->failure) target_->failure = Failure{Code::io, "it has been closed"};
  datasets_.clear();
  file_ = Handle();
}

std::int64_t Hdf5Writer::size_bytes() const { return target_->allocated_bytes; }

std::vector<ChunkFormat> Hdf5Writer::chunk_formats() const {
  std::vector<ChunkFormat> formats;
  for (const Dataset& each : datasets_) formats.push_back(each.chunk_format());
  return formats;
}

/// A failure of the driver says more than the failure of HDF5 that follows from it.
void Hdf5Writer::change(const std::function<void()>& action) {
  raise_if(target_->failure);
  const auto failure = attempt(action);
  if (!target_->failure) target_->failure = failure;
  raise_if(target_->failure);
}

void Hdf5Writer::change_values(std::int32_t variable, const std::function<void()>& action) {
  if (const auto failure = attempt([&] { change(action); }))
    throw Error(failure->code, "variable ", quote(schema_.variables[variable].name), ": ", failure->message);
  if (target_->file.pending_bytes() > most_pending_bytes) commit();
}

void Hdf5Writer::write(std::int32_t variable, const Hyperslab& box, const std::byte* values) {
  change_values(variable, [&] {
    Dataset& dataset = datasets_[variable];
    dataset.holds_strings() ? strings_.write(dataset, schema_.variables[variable], box, values)
                            : dataset.write(box, values);
  });
}

void Hdf5Writer::write_chunk(std::int32_t variable, const Hyperslab& box, std::span<const std::byte> chunk) {
  change_values(variable, [&] { datasets_[variable].write_chunk(box, chunk); });
}

void Hdf5Writer::read(std::int32_t variable, const Hyperslab& box, std::byte* out) {
  change([&] {
    Dataset& dataset = datasets_[variable];
    if (!dataset.holds_strings()) return dataset.read(box, out);
    std::ranges::copy(strings_.read(dataset, schema_.variables[variable], box), out);
  });
}

void Hdf5Writer::change_attributes(const Schema& wanted) {
  change([&] {
    netcdf4::change_attributes(Handle(H5Gopen2(file_.id(), "/", H5P_DEFAULT)), schema_.attributes,
                               wanted.attributes);
    for (std::size_t i = 0; i < datasets_.size(); ++i) {
      const auto [from, to] = stored_change(schema_.variables[i].attributes, wanted.variables[i].attributes,
                                            datasets_[i].holds_strings());
      netcdf4::change_attributes(datasets_[i].handle(), from, to);
    }
  });
}

void Hdf5Writer::commit() {
  change([&] { checked(H5Fflush(file_.id(), H5F_SCOPE_LOCAL), "flushing it"); });
  change([&] { target_->file.commit(target_->allocated_bytes, log_); });
}

void Hdf5Writer::close_and_commit() {
  change([&] {
    datasets_.clear();
    checked(H5Fclose(file_.release()), "closing it");
  });
  change([&] { target_->file.commit(target_->allocated_bytes, log_); });
}

void Hdf5Writer::drop_failed_writes() {
  if (!target_->failure || target_->file.is_torn()) return;
  abandon();
  strings_.clear();
  const auto failure = attempt([&] { open(); });
  if (!target_->failure) target_->failure = failure;
  raise_if(target_->failure);
}

void Hdf5Writer::close(std::int64_t records) {
  drop_failed_writes();
  change([&] {
    for (Dataset& each : datasets_) each.set_records(records);
  });
  const bool has_strings = std::ranges::any_of(datasets_, &Dataset::holds_strings);
  close_and_commit();
  if (has_strings) {
    const std::vector<bool> is_unusual = find_unusual_string_dimensions(descriptor_, schema_);
    open();
    for (std::size_t i = 0; i < datasets_.size(); ++i) {
      if (!datasets_[i].holds_strings()) continue;
      const std::vector<Attribute> none;
      const std::vector declared{string_dimension_attribute(schema_.variables[i])};
      netcdf4::change_attributes(datasets_[i].handle(), is_unusual[i] ? none : declared,
                                 is_unusual[i] ? declared : none);
    }
    close_and_commit();
  }
  // This also frees the space that was reserved beyond the file's end, and that compression has saved.
  descriptor_.resize(target_->allocated_bytes);
}

}  // namespace sluice::internal::daemon::netcdf4
