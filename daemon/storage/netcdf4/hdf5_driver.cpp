#include "daemon/storage/netcdf4/hdf5_driver.hpp"

#if H5_VERSION_GE(1, 13, 2)
#include <H5FDdevelop.h>
#endif

#include <limits>

namespace sluice::internal::daemon::netcdf4 {
namespace {

struct OpenFile : H5FD_t {
  DriverTarget* target = nullptr;
};

DriverTarget& target_of(const H5FD_t* file) { return *static_cast<const OpenFile*>(file)->target; }

H5FD_t* open_target(const char* /*name*/, unsigned /*flags*/, hid_t access, haddr_t /*most_bytes*/) {
  return new OpenFile{{}, *static_cast<DriverTarget* const*>(H5Pget_driver_info(access))};
}

herr_t close_target(H5FD_t* file) {
  delete static_cast<OpenFile*>(file);
  return 0;
}

herr_t read_target(H5FD_t* file, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t offset, std::size_t size,
                   void* out) {
  DriverTarget& target = target_of(file);
  const auto failure =
      attempt([&] { target.file.read(static_cast<std::int64_t>(offset), {static_cast<char*>(out), size}); });
  if (!target.failure) target.failure = failure;
  return failure ? -1 : 0;
}

herr_t write_target(H5FD_t* file, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t offset, std::size_t size,
                    const void* data) {
  DriverTarget& target = target_of(file);
  if (target.failure) return 0;
  target.failure = attempt(
      [&] { target.file.write(static_cast<std::int64_t>(offset), {static_cast<const char*>(data), size}); });
  return 0;
}

H5FD_class_t describe_driver() {
  H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 2)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 419;  // The numbers from 256 to 511 need not be registered with the HDF Group.
#endif
  driver.name = "sluice";
  driver.maxaddr = std::numeric_limits<std::int64_t>::max();
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.fapl_size = sizeof(void*);
  driver.open = open_target;
  driver.close = close_target;
  driver.read = read_target;
  driver.write = write_target;
  driver.query = [](const H5FD_t*, unsigned long* features) {
    *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t {
    return target_of(file).file.size_bytes();
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t { return target_of(file).allocated_bytes; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
    target_of(file).allocated_bytes = static_cast<std::int64_t>(end);
    return 0;
  };
  return driver;
}

}  // namespace

Handle open_with_driver(DriverTarget& target) {
  static const H5FD_class_t description = describe_driver();
  target.driver = Handle(H5FDregister(&description));
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  const DriverTarget* const pointer = &target;
  checked(H5Pset_driver(access.id(), target.driver.id(), static_cast<const void*>(&pointer)), "opening it");
  checked(H5Pset_cache(access.id(), 0, 1, 1, 1), "opening it");
  return Handle(H5Fopen("output", H5F_ACC_RDWR, access.id()));
}

}  // namespace sluice::internal::daemon::netcdf4
