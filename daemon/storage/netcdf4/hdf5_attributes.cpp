#include "daemon/storage/netcdf4/hdf5_attributes.hpp"

#include <algorithm>

namespace sluice::internal::daemon::netcdf4 {
namespace {

Handle type_of(const Attribute& attribute) {
  const std::array by_netcdf_code{H5T_NATIVE_SCHAR, H5T_C_S1,          H5T_NATIVE_SHORT, H5T_NATIVE_INT,
                                  H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, H5T_NATIVE_UCHAR, H5T_NATIVE_USHORT,
                                  H5T_NATIVE_UINT,  H5T_NATIVE_LLONG,  H5T_NATIVE_ULLONG};
  Handle type(H5Tcopy(by_netcdf_code.at(static_cast<std::size_t>(attribute.type) - 1)));
  if (attribute.type == Type::text)
    checked(H5Tset_size(type.id(), std::max<std::size_t>(1, attribute.values.size())),
            "writing an attribute");
  return type;
}

Handle space_of(const Attribute& attribute) {
  const hsize_t count = attribute.values.size() / size_of(attribute.type);
  if (count == 0) return Handle(H5Screate(H5S_NULL));
  return Handle(attribute.type == Type::text ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &count, nullptr));
}

/// An attribute is made anew only if its type or size changes, since HDF5 makes at most 65,535 for one
/// object.
void put_attribute(const Handle& object, const Attribute& attribute) {
  const std::string what = "writing attribute " + quote(attribute.name);
  const char* const name = attribute.name.c_str();
  const Handle type = type_of(attribute);
  const Handle space = space_of(attribute);
  Handle stored;
  if (checked(H5Aexists(object.id(), name), what) > 0) {
    stored = Handle(H5Aopen(object.id(), name, H5P_DEFAULT), what);
    if (H5Tequal(Handle(H5Aget_type(stored.id())).id(), type.id()) <= 0 ||
        H5Sextent_equal(Handle(H5Aget_space(stored.id())).id(), space.id()) <= 0) {
      stored = Handle();
      checked(H5Adelete(object.id(), name), what);
    }
  }
  if (stored.id() < 0)
    stored = Handle(H5Acreate2(object.id(), name, type.id(), space.id(), H5P_DEFAULT, H5P_DEFAULT), what);
  if (!attribute.values.empty()) checked(H5Awrite(stored.id(), type.id(), attribute.values.data()), what);
}

}  // namespace

void change_attributes(const Handle& object, const std::vector<Attribute>& from,
                       const std::vector<Attribute>& to) {
  for (const Attribute& old : from) {
    // The header shows some attributes that the file does not store, such as the meanings of an enum.
    if (find_attribute(to, old.name) == nullptr && H5Aexists(object.id(), old.name.c_str()) != 0)
      checked(H5Adelete(object.id(), old.name.c_str()), "removing attribute " + quote(old.name));
  }
  for (const Attribute& attribute : to) {
    if (std::ranges::count(from, attribute) == 0) put_attribute(object, attribute);
  }
}

}  // namespace sluice::internal::daemon::netcdf4
