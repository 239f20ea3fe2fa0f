#include "daemon/storage/format/format.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "daemon/core/files/stripes.hpp"
#include "daemon/storage/format/input_check.hpp"
#include "daemon/storage/format/mpi_io_name.hpp"
#include "protocol/platform/mpi/file.hpp"
#include "protocol/platform/mpi/launch.hpp"
#include "protocol/platform/os/identity.hpp"

namespace sluice::internal::daemon {
namespace {

/// Checks that all backs see the same file. If each host had its own folder of this name, each would
/// otherwise write a separate file.
void require_shared_file(const mpi::Communicator& crew, const std::filesystem::path& path) {
  crew.together([&] {
    if (access(path.c_str(), F_OK) != 0) {
      throw os::system_error(
          "write to a file system that all of the daemon's hosts share: a back cannot see the file");
    }
  });
}

}  // namespace

void create_empty_file(const std::filesystem::path& path, const std::vector<Hint>& hints) {
  const mpi::Info info(with_default_hints(hints));
  if (MpiIoName::confuses_mpi_io(path)) {
    const auto folder = os::Descriptor::open(path.parent_path(), O_PATH);
    const std::string plain = cat("/proc/self/fd/", folder.number(), "/.sluice-", os::random_hex(8));
    mpi::try_to_create_file(plain.c_str(), info);
    if (rename(plain.c_str(), path.c_str()) != 0) unlink(plain.c_str());
  } else {
    mpi::try_to_create_file(path.c_str(), info);
  }
  // This names the cause of any failure.
  os::Descriptor::open(path, O_WRONLY | O_CREAT | O_TRUNC);
}

std::unique_ptr<FormatFile> create_file(const mpi::Communicator& crew, const std::filesystem::path& path,
                                        const Schema& schema) {
  const bool is_netcdf4 = schema.options.format == Format::netcdf4;
  // PnetCDF has MPI-IO create a file with an ordinary name.
  if (!is_netcdf4 && !MpiIoName::confuses_mpi_io(path)) return pnetcdf::create(crew, path, schema);
  crew.together([&] {
    if (crew.rank() == 0) create_empty_file(path, schema.options.hints);
  });
  if (is_netcdf4) return netcdf4::define(crew, path, schema);
  require_shared_file(crew, path);
  return pnetcdf::create(crew, path, schema);
}

std::unique_ptr<FormatFile> open_file(const mpi::Communicator& crew, const std::filesystem::path& path,
                                      Access access, const std::vector<Hint>& hints) {
  bool is_hdf5 = false;
  crew.together([&] {
    if (crew.rank() == 0) is_hdf5 = has_hdf5_signature(os::Descriptor::open(path, O_RDONLY));
  });
  if (crew.sum({is_hdf5 ? 1 : 0}).front() == 0) return pnetcdf::open(crew, path, access, hints);
  return netcdf4::open(crew, path, access);
}

void copy_values(const mpi::Communicator& crew, const std::filesystem::path& from, FormatFile& to,
                 std::int64_t records) {
  const auto source = pnetcdf::open_input(crew, from, records);
  Bytes buffer;
  for (std::int32_t position = 0; position < std::ssize(source->header().variables); ++position) {
    const Variable& variable = to.schema().variables[position];
    const Round round{.slabs = {{position, {0, variable.geometry().elements()}}}};
    const Stripes stripes(round, to.schema(), crew.size(), 8 * mib * crew.size());
    for (std::int64_t record = 0; record < (variable.has_records() ? records : 1); ++record) {
      for (std::int64_t index = 0; index < stripes.batches(); ++index) {
        const auto parts = stripes.batch(crew.rank(), index);
        Write write{position, record, parts.empty() ? Range{} : parts.front().range};
        buffer.resize(write.range.count * size_of(variable.type));
        source->read(position, target_of(write, variable), write.range, buffer.data());
        write.data = buffer.data();
        to.write({&write, 1});
      }
    }
  }
}

std::vector<Hint> with_default_hints(const std::vector<Hint>& users) {
  mpi::prefer_romio();
  // Each back's stripe is contiguous already, so MPI-IO's own aggregation would only copy it again. Also,
  // when an aggregator's write fails, its peers wait for it forever.
  std::vector<Hint> hints{
      {"romio_cb_write", "disable"}, {"romio_ds_write", "disable"}, {"romio_cb_read", "disable"}};
  hints.insert(hints.end(), users.begin(), users.end());
  return hints;
}

Hyperslab target_of(const Write& write, const Variable& variable) {
  Hyperslab target = write.within != nullptr ? *write.within : Hyperslab::of(variable.record_shape());
  if (variable.has_records()) {
    target.start.insert(target.start.begin(), write.record);
    target.count.insert(target.count.begin(), 1);
  }
  return target;
}

}  // namespace sluice::internal::daemon
