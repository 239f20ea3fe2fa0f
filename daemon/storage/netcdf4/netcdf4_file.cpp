// NetCDF-4 output through parallel netCDF-C.
#include <fcntl.h>
#include <netcdf.h>
#include <netcdf_par.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <utility>

#include "daemon/core/files/rounding.hpp"
#include "daemon/storage/format/format.hpp"
#include "daemon/storage/format/mpi_io_name.hpp"
#include "daemon/storage/netcdf4/first_back_file.hpp"
#include "daemon/storage/netcdf4/hdf5_calls.hpp"
#include "daemon/storage/netcdf4/netcdf4_definitions.hpp"
#include "daemon/storage/netcdf4/netcdf4_rounding.hpp"
#include "daemon/storage/netcdf4/netcdf4_strings.hpp"
#include "daemon/storage/netcdf4/zstd_filter.hpp"
#include "protocol/model/schema_rules.hpp"
#include "protocol/netcdf/values.hpp"
#include "protocol/platform/mpi/info.hpp"
#include "protocol/platform/os/descriptor.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::daemon::netcdf4 {
namespace {

using netcdf::check;

ino_t inode_of(const os::Descriptor& file) {
  struct stat status{};
  if (fstat(file.number(), &status) != 0) throw os::system_error("cannot look at it");
  return status.st_ino;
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

  /// Opens the file. `opener` is nc_open_par, or nc_create_par with NC_NETCDF4 in `mode`.
  template <class Opener>
  void start(Opener opener, int mode, const std::vector<Hint>& hints) {
    crew_.together([&] { name_ = MpiIoName(path_, (mode & NC_NETCDF4) != 0); });
    crew_.together([&] {
      register_zstd_filter();
      int id = -1;
      check(opener(name_.text(), mode, crew_.handle(), mpi::Info(with_default_hints(hints)).handle(), &id),
            "opening it");
      id_ = id;
      if (crew_.rank() == 0) inode_ = inode_of(os::Descriptor::open(path_, O_PATH));
    });
  }

  /// netCDF-C would do its own, faulty rounding on every variable that has a rounding attribute when the file
  /// is opened. So this removes those attributes, opens the file again, and puts them back.
  void turn_off_netcdf_rounding(const std::vector<Hint>& hints) {
    const Schema original = schema_;
    if (std::ranges::none_of(original.variables, [](const Variable& each) {
          return std::ranges::any_of(each.attributes, is_rounding_attribute);
        }))
      return;
    crew_.together([&] {
      check(nc_redef(id_), "changing the header");
      for (int id = 0; id < std::ssize(original.variables); ++id) {
        for (const Attribute& each : original.variables[id].attributes) {
          if (is_rounding_attribute(each))
            check(nc_del_att(id_, id, each.name.c_str()), "changing the header");
        }
      }
    });
    crew_.together([&] { check(nc_close(std::exchange(id_, -1)), "closing"); });
    start(nc_open_par, NC_WRITE, hints);
    load_header();
    redefine(original);
  }

  void define(const Schema& wanted) {
    const auto failure = crew_.first_failure(attempt([&] { change_header(id_, schema_, wanted); }));
    crew_.together([&] { check(nc_enddef(id_), "writing the header"); });
    load_header();
    raise_if(failure);
    for (std::size_t i = 0; i < wanted.variables.size(); ++i)
      schema_.variables[i].encoding = wanted.variables[i].encoding;
    choose_digits();
  }

  void load_header() {
    crew_.together([&] {
      contents_ = netcdf::read_contents(id_);
      const Header& header = contents_.header;
      if (!header.unreadable_variables.empty() || header.unlimited_dimensions.size() > 1 ||
          contents_.has_groups) {
        throw Error(Code::mismatch,
                    "cannot append: it has groups, types of its own, or several unlimited dimensions");
      }
      netcdf::measure_strings(contents_);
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
        if (const int digits = declared_digits(variable.attributes); digits > 0)
          variable.encoding.significant_digits = digits;
        // HDF5's chunk cache would take memory outside the limits, and each chunk is written only once.
        check(netcdf::set_chunk_cache(id_, id, 1, 1), "opening it");
        check(nc_var_par_access(id_, id, NC_COLLECTIVE), "opening it");
      }
    });
    choose_digits();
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

  /// A filtered variable is written collectively, so every back makes as many calls as the back with the most
  /// boxes.
  void write(std::span<const Write> writes) override {
    std::map<std::int32_t, std::vector<std::pair<Hyperslab, const std::byte*>>> boxes;
    Plan own;
    for (const Write& each : writes) {
      const Variable& variable = schema_.variables[each.variable];
      const std::byte* data = each.data;
      for (Hyperslab& box : target_of(each, variable).boxes(each.range)) {
        const std::byte* values = std::exchange(data, data + box.elements() * size_of(variable.type));
        if (contents_.stored[each.variable].is_string) {
          own.strings.push_back({each.variable, std::move(box), {values, data}});
        } else {
          boxes[each.variable].emplace_back(std::move(box), values);
          own.boxes.push_back(each.variable);
        }
      }
      if (variable.has_records()) own.records = std::max(own.records, each.record + 1);
    }
    std::vector<Plan> plans;
    for (const Bytes& bytes : crew_.gather_all(encode(own))) plans.push_back(decode<Plan>(bytes));
    for (const Plan& plan : plans) records_ = std::max(records_, plan.records);
    keep_strings(plans);
    for (const auto& [variable, calls] : count_calls(plans)) {
      for (std::int64_t i = 0; i < calls; ++i)
        put(variable, i < std::ssize(boxes[variable]) ? &boxes[variable][i] : nullptr);
    }
  }

  /// The variables are read collectively, so every back makes as many calls as the back with the most boxes.
  void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) override {
    const std::vector<Hyperslab> boxes = range.count > 0 ? within.boxes(range) : std::vector<Hyperslab>{};
    if (contents_.stored[variable].is_string) return read_strings(variable, boxes, out);
    const std::int64_t calls = -crew_.minimum({-std::ssize(boxes)}).front();
    const Variable& definition = schema_.variables[variable];
    Bytes scalar(size_of(definition.type));  // A scalar cannot be read with a count of zero.
    for (std::int64_t i = 0; i < calls; ++i) {
      std::vector<std::size_t> start(definition.dimensions.size());
      std::vector<std::size_t> count(definition.dimensions.size());
      std::byte* to = scalar.data();
      if (i < std::ssize(boxes)) {
        std::ranges::copy(boxes[i].start, start.begin());
        std::ranges::copy(boxes[i].count, count.begin());
        to = std::exchange(out, out + boxes[i].elements() * size_of(definition.type));
      }
      crew_.together([&] {
        check(nc_get_vara(id_, variable, start.data(), count.data(), to),
              "reading variable " + quote(definition.name));
      });
    }
  }

  void sync() override {
    crew_.together([&] { check(nc_sync(id_), "syncing"); });
  }

  void close(std::int64_t records) override {
    // While the file is open, no other can have its inode.
    os::Descriptor file;
    const auto failure = attempt([&] {
      if (crew_.rank() != 0) return;
      file = os::Descriptor::open(path_, O_RDWR);
      if (inode_of(file) != inode_) throw Error(Code::io, "another file has taken its name");
    });
    crew_.together([&] { check(nc_close(std::exchange(id_, -1)), "closing"); });
    crew_.together([&] {
      if (crew_.rank() != 0) return;
      raise_if(failure);
      if (std::ranges::any_of(contents_.stored, &netcdf::StoredVariable::is_string)) {
        netcdf::File alone(os::Descriptor(fcntl(file.number(), F_DUPFD_CLOEXEC, 0)), NC_WRITE);
        strings_.write(alone, schema_);
        alone.close();
      }
      if (records != records_ && schema_.has_records()) resize_records(file, schema_, records);
      // This frees the space that was reserved beyond the file's end, and that compression has saved.
      file.resize(file.size_bytes());
    });
  }

 private:
  struct Characters {
    std::int32_t variable = 0;
    Hyperslab box;
    Bytes values;
  };
  /// What one back has to write.
  struct Plan {
    std::vector<std::int32_t> boxes;  ///< The variable of each box, except for boxes of strings.
    std::vector<Characters> strings;
    std::int64_t records = 0;
  };

  /// Values are rounded only if the file declares rounding. They keep at least as many digits as the file
  /// declares, and as the writer asks for.
  void choose_digits() {
    digits_ = wanted_digits(schema_);
    for (std::size_t i = 0; i < digits_.size(); ++i) {
      const int declared = declared_digits(schema_.variables[i].attributes);
      digits_[i] = declared > 0 && digits_[i] > 0 ? std::max(declared, digits_[i]) : 0;
    }
  }

  static std::map<std::int32_t, std::int64_t> count_calls(const std::vector<Plan>& plans) {
    std::map<std::int32_t, std::int64_t> calls;
    for (const Plan& plan : plans) {
      std::map<std::int32_t, std::int64_t> counts;
      for (const std::int32_t variable : plan.boxes)
        calls[variable] = std::max(calls[variable], ++counts[variable]);
    }
    return calls;
  }

  void keep_strings(const std::vector<Plan>& plans) {
    if (std::ranges::all_of(plans, [](const Plan& plan) { return plan.strings.empty(); })) return;
    crew_.together([&] {
      if (crew_.rank() != 0) return;
      for (const Plan& plan : plans) {
        for (const auto& [variable, box, values] : plan.strings)
          strings_.add(path_, variable, schema_.variables[variable], box, values.data());
      }
    });
  }

  /// All backs read each box, because netCDF-C's calls are collective. The first back's result is used,
  /// because only it has the pending strings.
  void read_strings(std::int32_t variable, const std::vector<Hyperslab>& own, std::byte* out) {
    const std::vector<Bytes> wanted = crew_.gather_all(encode(own));
    for (int back = 0; back < std::ssize(wanted); ++back) {
      for (const Hyperslab& box : decode<std::vector<Hyperslab>>(wanted[back])) {
        Bytes characters;
        crew_.together(
            [&] { characters = strings_.read(contents_, variable, schema_.variables[variable], box); });
        characters = crew_.broadcast(std::move(characters), 0);
        if (back == crew_.rank()) out = std::ranges::copy(characters, out).out;
      }
    }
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
    // A scalar cannot be written with a count of zero, so all backs write the value of the back that has it.
    if (variable.dimensions.empty()) {
      const auto root =
          static_cast<int>(crew_.minimum({box != nullptr ? crew_.rank() : crew_.size()}).front());
      value = crew_.broadcast(std::move(value), root);
    }
    const std::byte* data = box != nullptr && !start.empty() ? box->second : value.data();
    if (box != nullptr && digits_[id] > 0) {
      value = rounded(variable, digits_[id], data, box->first.elements());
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
  ino_t inode_ = 0;  ///< Only the first back sets it.
  netcdf::Contents contents_;
  Schema schema_;
  std::vector<int> digits_;  ///< The digits that each variable is rounded to, or 0.
  PendingStrings strings_;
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
  const auto open_on = [&](const mpi::Communicator& writers) -> std::unique_ptr<FormatFile> {
    auto file = std::make_unique<Netcdf4File>(writers, path);
    file->start(nc_open_par, access == Access::write ? NC_WRITE : NC_NOWRITE, hints);
    file->load_header();
    if (access == Access::write) file->turn_off_netcdf_rounding(hints);
    return file;
  };
  if (access == Access::read || crew.size() == 1) return open_on(crew);
  bool is_serial = false;
  crew.together([&] {
    if (crew.rank() == 0) is_serial = !can_be_written_in_parallel(os::Descriptor::open(path, O_RDONLY));
  });
  return crew.sum({is_serial ? 1 : 0}).front() > 0 ? open_on_first_back(crew, open_on) : open_on(crew);
}

}  // namespace sluice::internal::daemon::netcdf4
