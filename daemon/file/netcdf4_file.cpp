// NetCDF-4 output through parallel netCDF-C.
#include <fcntl.h>
#include <hdf5.h>
#include <netcdf.h>
#include <netcdf_par.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <utility>

#include "daemon/file/format.hpp"
#include "daemon/file/mpi_io_name.hpp"
#include "daemon/file/netcdf4_definitions.hpp"
#include "daemon/file/netcdf4_header.hpp"
#include "daemon/file/zstd_filter.hpp"
#include "protocol/mpi/info.hpp"
#include "protocol/os/descriptor.hpp"
#include "protocol/schema_rules.hpp"
#include "protocol/wire.hpp"

namespace sluice::daemon::netcdf4 {
namespace {

/// Owns one of HDF5's ids.
class Handle {
 public:
  Handle(hid_t id, herr_t (*close)(hid_t)) : id_(id), close_(close) {
    if (id < 0) throw Error(Code::io, "dropping its last records failed in HDF5");
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { close_(id_); }
  [[nodiscard]] hid_t id() const { return id_; }

 private:
  hid_t id_;
  herr_t (*close_)(hid_t);
};

/// netCDF-C has no call that changes the number of records but by writing, so this goes to HDF5.
void resize_records(const std::filesystem::path& path, const Schema& schema, std::int64_t records) {
  const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT), H5Fclose);
  for (const Variable& variable : schema.variables) {
    if (!variable.has_records()) continue;
    // That is its name if a dimension has the plain one, and it is not that dimension's coordinate.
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

/// netCDF-C's rounding makes a zero of an infinity, which would hide that a model has blown up. It spares
/// NaN.
template <class T>
Bytes without_infinities(const std::byte* values, std::int64_t count) {
  Bytes result(values, values + count * sizeof(T));
  constexpr T no_value = std::numeric_limits<T>::quiet_NaN();
  for (std::size_t at = 0; at < result.size(); at += sizeof(T)) {
    if (std::isinf(load<T>(&result[at]))) std::memcpy(&result[at], &no_value, sizeof(T));
  }
  return result;
}

class Netcdf4File final : public FormatFile {
 public:
  Netcdf4File(const mpi::Communicator& crew, std::filesystem::path path)
      : crew_(crew), path_(std::move(path)) {}
  Netcdf4File(const Netcdf4File&) = delete;
  Netcdf4File& operator=(const Netcdf4File&) = delete;
  ~Netcdf4File() override {
    if (id_ >= 0) nc_close(id_);
  }

  /// `opener` is nc_open_par, or nc_create_par with NC_NETCDF4 in `mode`.
  template <class Opener>
  void start(Opener opener, int mode, const std::vector<Hint>& hints) {
    crew_.together([&] { name_ = MpiIoName(path_, (mode & NC_NETCDF4) != 0); });
    crew_.together([&] {
      register_zstd_filter();
      int id = -1;
      check(opener(name_.text(), mode, crew_.handle(), mpi::Info(with_default_hints(hints)).handle(), &id),
            "opening it");
      id_ = id;
    });
  }

  void define(const Schema& wanted) {
    const auto failure = crew_.first_failure(attempt([&] { change_header(id_, schema_, wanted); }));
    crew_.together([&] { check(nc_enddef(id_), "writing the header"); });
    survey();
    raise_if(failure);
  }

  void survey() {
    crew_.together([&] {
      const auto [header, ids] = read_contents(id_);
      const auto is_in_root = [&](const auto& each) { return each.first == id_; };
      if (!header.unreadable_variables.empty() || header.unlimited_dimensions.size() > 1 ||
          !std::ranges::all_of(ids, is_in_root)) {
        throw Error(Code::mismatch,
                    "cannot append: it has groups, strings, types of its own, or several "
                    "unlimited dimensions");
      }
      schema_ = {.options = {Format::netcdf4},
                 .dimensions = header.dimensions,
                 .variables = header.variables,
                 .attributes = header.attributes};
      const auto mark_unlimited = [&](std::vector<Dimension>& dimensions) {
        for (Dimension& each : dimensions) {
          if (header.is_unlimited(each.name)) records_ = std::exchange(each.length, unlimited);
        }
      };
      mark_unlimited(schema_.dimensions);
      record_bytes_ = fixed_bytes_ = 0;
      for (int id = 0; id < std::ssize(schema_.variables); ++id) {
        Variable& variable = schema_.variables[id];
        mark_unlimited(variable.dimensions);
        check_variable(variable, Format::netcdf4);
        (variable.has_records() ? record_bytes_ : fixed_bytes_) += variable.geometry().size_bytes();
        check(nc_var_par_access(id_, id, NC_COLLECTIVE), "opening it");
      }
    });
  }

  [[nodiscard]] const Schema& schema() const override { return schema_; }
  [[nodiscard]] std::int64_t records() const override { return records_; }
  [[nodiscard]] std::int64_t record_bytes() const override { return record_bytes_; }
  [[nodiscard]] std::int64_t header_bytes() const override { return 0; }
  [[nodiscard]] std::int64_t size_bytes(std::int64_t records) const override {
    std::error_code error;
    const auto present_bytes = static_cast<std::int64_t>(std::filesystem::file_size(path_, error));
    return (error ? 0 : present_bytes) + (records_ == 0 ? fixed_bytes_ : 0) +
           std::max<std::int64_t>(1, records - records_) * record_bytes_;
  }

  void note_rename(const std::filesystem::path& path) override { path_ = path; }
  [[nodiscard]] bool has_room_for(const Schema& /*wanted*/) const override { return true; }

  void redefine(const Schema& wanted) override {
    crew_.together([&] { check(nc_redef(id_), "changing the header"); });
    define(wanted);
  }

  /// A filtered variable is written collectively, so every back makes a call for each box of the busiest.
  void write(std::span<const Write> writes) override {
    std::map<std::int32_t, std::vector<std::pair<Hyperslab, const std::byte*>>> boxes;
    Plan own;
    for (const Write& each : writes) {
      const Variable& variable = schema_.variables[each.variable];
      const std::byte* data = each.data;
      for (Hyperslab& box : target_of(each, variable).boxes(each.range)) {
        const std::int64_t size_bytes = box.elements() * size_of(variable.type);
        boxes[each.variable].emplace_back(std::move(box), std::exchange(data, data + size_bytes));
        own.boxes.push_back(each.variable);
      }
      if (variable.has_records()) own.records = std::max(own.records, each.record + 1);
    }
    for (const auto& [variable, calls] : count_calls(own)) {
      for (std::int64_t i = 0; i < calls; ++i)
        put(variable, i < std::ssize(boxes[variable]) ? &boxes[variable][i] : nullptr);
    }
  }

  void sync() override {
    crew_.together([&] { check(nc_sync(id_), "syncing"); });
  }

  void close(std::int64_t records) override {
    crew_.together([&] { check(nc_close(std::exchange(id_, -1)), "closing"); });
    crew_.together([&] {
      if (crew_.rank() != 0) return;
      if (records != records_ && schema_.has_records()) resize_records(path_, schema_, records);
      // This gives back what was reserved beyond its end, and compression has saved.
      const auto file = os::Descriptor::open(path_, O_WRONLY);
      file.resize(file.size_bytes());
    });
  }

 private:
  /// What one back has to write.
  struct Plan {
    std::vector<std::int32_t> boxes;  ///< The variable of each.
    std::int64_t records = 0;
  };

  std::map<std::int32_t, std::int64_t> count_calls(const Plan& own) {
    std::map<std::int32_t, std::int64_t> calls;
    for (const Bytes& bytes : crew_.gather_all(encode(own))) {
      const auto plan = decode<Plan>(bytes);
      std::map<std::int32_t, std::int64_t> counts;
      for (const std::int32_t variable : plan.boxes)
        calls[variable] = std::max(calls[variable], ++counts[variable]);
      records_ = std::max(records_, plan.records);
    }
    return calls;
  }

  void put(std::int32_t id, const std::pair<Hyperslab, const std::byte*>* box) {
    const Variable& variable = schema_.variables[id];
    std::vector<std::size_t> start(variable.dimensions.size());
    std::vector<std::size_t> count(variable.dimensions.size());
    Bytes value(size_of(variable.type));
    if (box != nullptr) {
      std::ranges::copy(box->first.start, start.begin());
      std::ranges::copy(box->first.count, count.begin());
      std::copy_n(box->second, value.size(), value.begin());
    }
    // There is no way to write nothing of a scalar, so all write the value of the back that has it.
    if (variable.dimensions.empty()) {
      const auto root =
          static_cast<int>(crew_.minimum({box != nullptr ? crew_.rank() : crew_.size()}).front());
      value = crew_.broadcast(std::move(value), root);
    }
    const std::byte* data = box != nullptr && !start.empty() ? box->second : value.data();
    int rounding = NC_NOQUANTIZE;
    nc_inq_var_quantize(id_, id, &rounding, nullptr);
    if (box != nullptr && rounding == NC_QUANTIZE_GRANULARBR) {
      value = (variable.type == Type::f32 ? without_infinities<float>
                                          : without_infinities<double>)(data, box->first.elements());
      data = value.data();
    }
    crew_.together([&] {
      check(nc_put_vara(id_, id, start.data(), count.data(), data),
            "writing variable " + quote(variable.name));
    });
  }

  const mpi::Communicator& crew_;
  std::filesystem::path path_;
  MpiIoName name_;
  int id_ = -1;
  Schema schema_;
  std::int64_t records_ = 0;
  std::int64_t record_bytes_ = 0;
  std::int64_t fixed_bytes_ = 0;
};

}  // namespace

bool can_write() { return true; }

std::unique_ptr<FormatFile> create(const mpi::Communicator& crew, const std::filesystem::path& path,
                                   const Schema& schema) {
  auto file = std::make_unique<Netcdf4File>(crew, path);
  file->start(nc_create_par, NC_CLOBBER | NC_NETCDF4, schema.options.hints);
  file->define(schema);
  return file;
}

std::unique_ptr<FormatFile> open(const mpi::Communicator& crew, const std::filesystem::path& path,
                                 Access access, const std::vector<Hint>& hints) {
  auto file = std::make_unique<Netcdf4File>(crew, path);
  file->start(nc_open_par, access == Access::write ? NC_WRITE : NC_NOWRITE, hints);
  file->survey();
  return file;
}

}  // namespace sluice::daemon::netcdf4
