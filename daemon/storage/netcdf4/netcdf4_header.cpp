#include "daemon/storage/netcdf4/netcdf4_header.hpp"

#include <netcdf.h>
#include <netcdf_mem.h>
#include <sys/mman.h>

#include "daemon/storage/netcdf4/netcdf4_rounding.hpp"
#include "daemon/storage/netcdf4/zstd_filter.hpp"
#include "protocol/model/schema_rules.hpp"
#include "protocol/netcdf/values.hpp"

namespace sluice::internal::daemon::netcdf4 {
namespace {

/// netCDF-C is given a mapping of the file, and not its name. Otherwise HDF5 would answer from the cache of
/// any reader in this process that has had the file open since before its last change.
netcdf::Contents read_contents(const os::Descriptor& file,
                               const std::function<void(netcdf::Contents&)>& measure) {
  const auto size = static_cast<std::size_t>(file.size_bytes());
  void* const image = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (image == MAP_FAILED) throw os::system_error("cannot map it");
  int id = -1;
  netcdf::Contents contents;
  const auto failure = attempt([&] {
    register_zstd_filter();
    netcdf::check(nc_open_mem("header", NC_NOWRITE, size, image, &id), "opening it");
    contents = netcdf::read_contents(id);
    measure(contents);
  });
  if (id >= 0) nc_close(id);
  munmap(image, size);
  raise_if(failure);
  return contents;
}

}  // namespace

FileHeader read_header(const os::Descriptor& file) {
  const Header header =
      read_contents(file, [](netcdf::Contents& contents) {
        if (!contents.header.unreadable_variables.empty() ||
            contents.header.unlimited_dimensions.size() > 1 || contents.has_groups)
          throw Error(Code::mismatch,
                      "cannot append: it has groups, types of its own, or several unlimited dimensions");
        netcdf::measure_strings(contents);
      }).header;
  FileHeader found{{.options = {Format::netcdf4},
                    .dimensions = header.dimensions,
                    .variables = header.variables,
                    .attributes = header.attributes}};
  const auto mark_unlimited = [&](std::vector<Dimension>& dimensions) {
    for (Dimension& each : dimensions) {
      if (header.is_unlimited(each.name)) found.records = std::exchange(each.length, unlimited);
    }
  };
  mark_unlimited(found.schema.dimensions);
  for (Variable& variable : found.schema.variables) {
    mark_unlimited(variable.dimensions);
    check_variable(variable, Format::netcdf4);
    if (const int digits = declared_digits(variable.attributes); digits > 0)
      variable.encoding.significant_digits = digits;
  }
  return found;
}

Attribute string_dimension_attribute(const Variable& variable) {
  const auto& [name, length] = variable.dimensions.back();
  return Attribute::of_text(netcdf::string_dimension_attribute, cat(name, '=', length));
}

std::vector<bool> find_unusual_string_dimensions(const os::Descriptor& file, const Schema& schema) {
  std::vector<bool> found;
  read_contents(file, [&](const netcdf::Contents& contents) {
    for (std::size_t i = 0; i < contents.stored.size(); ++i)
      found.push_back(contents.stored[i].is_string &&
                      schema.variables[i].dimensions.back() != netcdf::fitting_dimension(contents, i));
  });
  return found;
}

}  // namespace sluice::internal::daemon::netcdf4
