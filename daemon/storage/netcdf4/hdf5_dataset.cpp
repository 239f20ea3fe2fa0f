#include "daemon/storage/netcdf4/hdf5_dataset.hpp"

#include <algorithm>
#include <array>

#include "daemon/storage/netcdf4/zstd_filter.hpp"
#include "protocol/model/string_variables.hpp"

namespace sluice::internal::daemon::netcdf4 {
namespace {

Handle open_dataset(const Handle& file, const std::string& name) {
  // netCDF-C uses this name if a dimension has the plain name, and the variable is not that dimension's
  // coordinate.
  const std::string alias = "_nc4_non_coord_" + name;
  const std::string& stored = H5Lexists(file.id(), alias.c_str(), H5P_DEFAULT) > 0 ? alias : name;
  return Handle(H5Dopen2(file.id(), stored.c_str(), H5P_DEFAULT), "opening variable " + quote(name));
}

}  // namespace

Dataset::Dataset(const Handle& file, const Variable& variable)
    : name_("variable " + quote(variable.name)),
      has_records_(variable.has_records()),
      dataset_(open_dataset(file, variable.name)),
      type_(H5Tget_native_type(Handle(H5Dget_type(dataset_.id())).id(), H5T_DIR_ASCEND)),
      holds_strings_(H5Tis_variable_str(type_.id()) > 0) {
  const Handle space(H5Dget_space(dataset_.id()));
  lengths_.resize(checked(H5Sget_simple_extent_ndims(space.id()), "opening " + name_));
  checked(H5Sget_simple_extent_dims(space.id(), lengths_.data(), nullptr), "opening " + name_);
  if (lengths_.size() + (holds_strings_ ? 1 : 0) != variable.dimensions.size() ||
      (!holds_strings_ && std::cmp_not_equal(H5Tget_size(type_.id()), size_of(variable.type))))
    throw Error(Code::mismatch, "cannot append: ", name_, " is not stored as netCDF-C would store it");
}

ChunkFormat Dataset::chunk_format() const {
  const Handle properties(H5Dget_create_plist(dataset_.id()));
  const int filters = H5Pget_nfilters(properties.id());
  unsigned options = 0;
  if (filters < 1 || filters > 2 || holds_strings_ ||
      H5Tequal(Handle(H5Dget_type(dataset_.id())).id(), type_.id()) <= 0 ||
      H5Pget_chunk_opts(properties.id(), &options) < 0 || options != 0)
    return {};
  unsigned level = 0;
  const auto filter = [&](int position) {
    std::size_t count = 1;
    return H5Pget_filter2(properties.id(), position, nullptr, &count, &level, 0, nullptr, nullptr);
  };
  if (filters == 2 && filter(0) != H5Z_FILTER_SHUFFLE) return {};
  level = 0;
  const H5Z_filter_t codec = filter(filters - 1);
  if (codec != H5Z_FILTER_DEFLATE && std::cmp_not_equal(codec, zstd_filter)) return {};
  std::vector<hsize_t> shape(lengths_.size());
  checked(H5Pget_chunk(properties.id(), static_cast<int>(shape.size()), shape.data()), "opening " + name_);
  return {codec == H5Z_FILTER_DEFLATE ? Compression::deflate : Compression::zstd,
          static_cast<std::int32_t>(level),
          filters == 2,
          {shape.begin(), shape.end()}};
}

void Dataset::set_records(std::int64_t records) {
  if (!has_records_ || std::cmp_equal(lengths_[0], records)) return;
  std::vector<hsize_t> lengths = lengths_;
  lengths[0] = records;
  checked(H5Dset_extent(dataset_.id(), lengths.data()), "changing the number of records of " + name_);
  lengths_ = std::move(lengths);
}

void Dataset::reach(const Hyperslab& box) {
  if (has_records_ && std::cmp_less(lengths_[0], box.start[0] + box.count[0]))
    set_records(box.start[0] + box.count[0]);
}

Dataset::Spaces Dataset::select(const Hyperslab& box) {
  reach(box);
  const std::vector<hsize_t> start(box.start.begin(), box.start.end());
  const std::vector<hsize_t> count(box.count.begin(), box.count.end());
  Spaces spaces{Handle(H5Screate_simple(static_cast<int>(lengths_.size()), count.data(), nullptr)),
                Handle(H5Dget_space(dataset_.id()))};
  if (!lengths_.empty())
    checked(
        H5Sselect_hyperslab(spaces.file.id(), H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr),
        "selecting in " + name_);
  return spaces;
}

void Dataset::write_stored(const Hyperslab& box, const void* values) {
  const auto [memory, file] = select(box);
  checked(H5Dwrite(dataset_.id(), type_.id(), memory.id(), file.id(), H5P_DEFAULT, values),
          "writing " + name_);
}

void Dataset::read_stored(const Hyperslab& box, void* out) {
  const auto [memory, file] = select(box);
  checked(H5Dread(dataset_.id(), type_.id(), memory.id(), file.id(), H5P_DEFAULT, out), "reading " + name_);
}

void Dataset::write(const Hyperslab& box, const std::byte* values) {
  if (!holds_strings_) return write_stored(box, values);
  const std::string_view characters(reinterpret_cast<const char*>(values), box.elements());
  const auto length = static_cast<std::size_t>(box.count.back());
  std::vector<std::string> strings;
  for (std::size_t at = 0; at < characters.size(); at += length)
    strings.emplace_back(unpadded(characters.substr(at, length)));
  std::vector<const char*> pointers;
  for (const std::string& each : strings) pointers.push_back(each.c_str());
  write_stored(box, static_cast<const void*>(pointers.data()));
}

void Dataset::read(const Hyperslab& box, std::byte* out) {
  std::fill_n(out, box.elements() * (holds_strings_ ? 1 : H5Tget_size(type_.id())), std::byte{});
  if (!holds_strings_) return read_stored(box, out);
  const auto length = static_cast<std::size_t>(box.count.back());
  std::vector<char*> strings(box.elements() / length);
  read_stored(box, static_cast<void*>(strings.data()));
  for (char* each : strings) {
    if (each != nullptr) std::string_view(each).copy(reinterpret_cast<char*>(out), length);
    H5free_memory(each);
    out += length;
  }
}

void Dataset::write_chunk(const Hyperslab& box, std::span<const std::byte> chunk) {
  reach(box);
  const std::vector<hsize_t> start(box.start.begin(), box.start.end());
  checked(H5Dwrite_chunk(dataset_.id(), H5P_DEFAULT, 0, start.data(), chunk.size(), chunk.data()),
          "writing " + name_);
}

}  // namespace sluice::internal::daemon::netcdf4
