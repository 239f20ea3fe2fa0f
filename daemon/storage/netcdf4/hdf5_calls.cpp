#include "daemon/storage/netcdf4/hdf5_calls.hpp"

#include <hdf5.h>

namespace sluice::internal::daemon::netcdf4 {
namespace {

/// Owns one of HDF5's ids.
class Handle {
 public:
  Handle(hid_t id, herr_t (*close)(hid_t)) : id_(id), close_(close) {
    if (id < 0) throw Error(Code::io, "opening it failed in HDF5");
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { close_(id_); }
  [[nodiscard]] hid_t id() const { return id_; }

 private:
  hid_t id_;
  herr_t (*close_)(hid_t);
};

Handle open_hdf5(const os::Descriptor& descriptor, unsigned mode) {
  return {H5Fopen(cat("/proc/self/fd/", descriptor.number()).c_str(), mode, H5P_DEFAULT), H5Fclose};
}

}  // namespace

void resize_records(const os::Descriptor& descriptor, const Schema& schema, std::int64_t records) {
  const Handle file = open_hdf5(descriptor, H5F_ACC_RDWR);
  for (const Variable& variable : schema.variables) {
    if (!variable.has_records()) continue;
    // netCDF-C uses this name if a dimension has the plain name, and the variable is not that dimension's
    // coordinate.
    const std::string alias = "_nc4_non_coord_" + variable.name;
    const std::string& name = H5Lexists(file.id(), alias.c_str(), H5P_DEFAULT) > 0 ? alias : variable.name;
    const Handle dataset(H5Dopen2(file.id(), name.c_str(), H5P_DEFAULT), H5Dclose);
    std::vector<hsize_t> lengths;
    for (const Dimension& dimension : variable.dimensions) lengths.push_back(dimension.length);
    lengths[0] = records;
    if (H5Dset_extent(dataset.id(), lengths.data()) < 0)
      throw Error(Code::io, "dropping the last records of variable ", quote(variable.name),
                  " failed in HDF5");
  }
}

bool can_be_written_in_parallel(const os::Descriptor& descriptor) {
  const Handle file = open_hdf5(descriptor, H5F_ACC_RDONLY);
  H5G_info_t root{};
  if (H5Gget_info(file.id(), &root) < 0) throw Error(Code::io, "opening it failed in HDF5");
  for (hsize_t i = 0; i < root.nlinks; ++i) {
    const Handle object(H5Oopen_by_idx(file.id(), ".", H5_INDEX_NAME, H5_ITER_NATIVE, i, H5P_DEFAULT),
                        H5Oclose);
    if (H5Iget_type(object.id()) != H5I_DATASET) continue;
    const Handle properties(H5Dget_create_plist(object.id()), H5Pclose);
    H5D_alloc_time_t allocation = H5D_ALLOC_TIME_DEFAULT;
    H5Pget_alloc_time(properties.id(), &allocation);
    if (H5Pget_layout(properties.id()) == H5D_CHUNKED && H5Pget_nfilters(properties.id()) == 0 &&
        allocation != H5D_ALLOC_TIME_EARLY)
      return false;
  }
  return true;
}

}  // namespace sluice::internal::daemon::netcdf4
