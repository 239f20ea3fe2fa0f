// NetCDF-4 input through netCDF-C.
#include <netcdf.h>

#include <algorithm>
#include <array>
#include <map>

#include "daemon/file/format.hpp"
#include "protocol/limits.hpp"

namespace sluice::daemon {
namespace {

using Name = std::array<char, NC_MAX_NAME + 1>;

/// A chunk is unpacked whole, so those that consecutive blocks cut through should stay at hand.
constexpr std::size_t chunk_cache_bytes = 48 * mib;
constexpr std::size_t chunk_cache_slots = 4133;

void check_netcdf(int status, std::string_view what) {
  if (status != NC_NOERR) throw Error(Code::io, what, " failed in netCDF-C: ", nc_strerror(status));
}

/// The ids that one of netCDF's listing calls gives, which is asked first for their number.
template <class List>
std::vector<int> ids_from(const List& list) {
  int count = 0;
  check_netcdf(list(&count, nullptr), "reading the header");
  std::vector<int> ids(count);
  if (count > 0) check_netcdf(list(&count, ids.data()), "reading the header");
  return ids;
}

/// Strings become text, one on each line.
Bytes read_strings(int group, int variable, const char* name, std::size_t count) {
  std::vector<char*> strings(count);
  if (count > 0)
    check_netcdf(nc_get_att_string(group, variable, name, strings.data()), "reading an attribute");
  std::vector<std::string> lines;
  for (const char* each : strings) lines.emplace_back(each != nullptr ? each : "");
  nc_free_string(count, strings.data());
  const std::string text = join(lines, "\n");
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

std::vector<Attribute> read_attributes(int group, int variable, const std::string& prefix = {}) {
  int count = 0;
  check_netcdf(nc_inq_varnatts(group, variable, &count), "reading an attribute");
  std::vector<Attribute> attributes;
  for (int i = 0; i < count; ++i) {
    Name name{};
    nc_type code = NC_NAT;
    std::size_t length = 0;
    check_netcdf(nc_inq_attname(group, variable, i, name.data()), "reading an attribute");
    check_netcdf(nc_inq_att(group, variable, name.data(), &code, &length), "reading an attribute");
    if (code > NC_STRING) continue;
    Attribute& attribute = attributes.emplace_back(Attribute{prefix + name.data(), Type::text, {}});
    if (code == NC_STRING) {
      attribute.values = read_strings(group, variable, name.data(), length);
    } else {
      attribute.type = type_from_code(code);
      attribute.values.resize(length * size_of(attribute.type));
      if (length > 0)
        check_netcdf(nc_get_att(group, variable, name.data(), attribute.values.data()),
                     "reading an attribute");
    }
  }
  return attributes;
}

class Netcdf4Input final : public InputFile {
 public:
  explicit Netcdf4Input(const mpi::Communicator& crew) : crew_(crew) {}
  Netcdf4Input(const Netcdf4Input&) = delete;
  Netcdf4Input& operator=(const Netcdf4Input&) = delete;
  ~Netcdf4Input() override {
    if (id_ >= 0) nc_close(id_);
  }

  void open(const std::filesystem::path& path) {
    crew_.together([&] {
      // Left alone, netCDF keeps a cache for every variable that has ever been read.
      check_netcdf(nc_set_chunk_cache(1, 1, 1), "opening it");
      int id = -1;
      check_netcdf(nc_open(path.c_str(), NC_NOWRITE, &id), "opening it");
      id_ = id;
      read_group(id_, "");
    });
  }

  [[nodiscard]] const Header& header() const override { return header_; }

  void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) override {
    crew_.together([&] {
      const auto [group, id] = ids_.at(variable);
      if (range.count > 0 && cached_ != variable) {
        rest();
        check_netcdf(nc_set_var_chunk_cache(group, id, chunk_cache_bytes, chunk_cache_slots, 1), "reading");
        cached_ = variable;
      }
      for (const Hyperslab& box : within.boxes(range)) {
        const std::vector<std::size_t> start(box.start.begin(), box.start.end());
        const std::vector<std::size_t> count(box.count.begin(), box.count.end());
        check_netcdf(nc_get_vara(group, id, start.data(), count.data(), out), "reading");
        out += box.elements() * size_of(header_.variables[variable].type);
      }
    });
  }

  void rest() override {
    if (cached_) nc_set_var_chunk_cache(ids_[*cached_].first, ids_[*cached_].second, 1, 1, 1);
    cached_.reset();
  }

 private:
  /// Variables and attributes in groups are named as in "ocean/temp". Dimensions keep their own names.
  void read_group(int group, const std::string& prefix) {
    if (std::ssize(prefix) > limits::path_bytes) throw Error(Code::limit, "its groups are nested too deeply");
    const auto unlimited =
        ids_from([&](int* count, int* ids) { return nc_inq_unlimdims(group, count, ids); });
    for (const int id : ids_from([&](int* count, int* ids) { return nc_inq_dimids(group, count, ids, 0); })) {
      Name name{};
      std::size_t length = 0;
      check_netcdf(nc_inq_dim(group, id, name.data(), &length), "reading a dimension");
      if (length > limits::variable_bytes)
        throw Error(Code::limit, "dimension ", quote(name.data()), " is too long");
      dimensions_[id] =
          header_.dimensions.emplace_back(Dimension{name.data(), static_cast<std::int64_t>(length)});
      if (std::ranges::count(unlimited, id) > 0) header_.unlimited_dimensions.emplace_back(name.data());
    }
    for (Attribute& attribute : read_attributes(group, NC_GLOBAL, prefix))
      header_.attributes.push_back(std::move(attribute));
    for (const int id : ids_from([&](int* count, int* ids) { return nc_inq_varids(group, count, ids); }))
      read_variable(group, id, prefix);
    for (const int child : ids_from([&](int* count, int* ids) { return nc_inq_grps(group, count, ids); })) {
      Name name{};
      check_netcdf(nc_inq_grpname(child, name.data()), "reading a group");
      read_group(child, prefix + name.data() + '/');
    }
  }

  void read_variable(int group, int id, const std::string& prefix) {
    Name name{};
    nc_type code = NC_NAT;
    int rank = 0;
    std::array<int, NC_MAX_VAR_DIMS> own{};
    check_netcdf(nc_inq_var(group, id, name.data(), &code, &rank, own.data(), nullptr), "reading a variable");
    const auto dimensions = std::span(own).first(rank);
    if (code > NC_UINT64 ||
        !std::ranges::all_of(dimensions, [&](int each) { return dimensions_.contains(each); })) {
      header_.unreadable_variables.push_back(prefix + name.data());
      return;
    }
    Variable& variable = header_.variables.emplace_back(Variable{.name = prefix + name.data(),
                                                                 .type = type_from_code(code),
                                                                 .attributes = read_attributes(group, id)});
    for (const int dimension : dimensions) variable.dimensions.push_back(dimensions_.at(dimension));
    ids_.emplace_back(group, id);
  }

  const mpi::Communicator& crew_;
  int id_ = -1;
  Header header_;
  std::map<int, Dimension> dimensions_;
  std::vector<std::pair<int, int>> ids_;  ///< For each variable, its group's and its own.
  std::optional<std::int32_t> cached_;
};

}  // namespace

bool has_netcdf4() { return true; }

std::unique_ptr<InputFile> open_netcdf4(const mpi::Communicator& crew, const std::filesystem::path& path) {
  auto file = std::make_unique<Netcdf4Input>(crew);
  file->open(path);
  return file;
}

}  // namespace sluice::daemon
