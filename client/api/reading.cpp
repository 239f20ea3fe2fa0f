// The public calls that read values and headers.
#include <sluice/bindings.h>

#include <algorithm>
#include <mutex>

#include "client/api/boundary.hpp"
#include "client/api/hints.hpp"
#include "protocol/platform/mpi/info.hpp"
#include "protocol/platform/os/path.hpp"

using namespace sluice::internal;
using namespace sluice::internal::client;

namespace {

/// A header, and the C structs that point into it.
class FileInfo {
 public:
  explicit FileInfo(Header header) : header_(std::move(header)) {
    for (Variable& variable : header_.variables) {
      variables_.push_back({variable.name.c_str(), static_cast<int>(variable.type),
                            std::ssize(variable.dimensions), list(variable.dimensions),
                            std::ssize(variable.attributes), list(variable.attributes)});
    }
    info_ = {std::ssize(header_.dimensions), list(header_.dimensions),
             std::ssize(variables_),         variables_.data(),
             std::ssize(header_.attributes), list(header_.attributes)};
  }

  [[nodiscard]] const sluice_file_info* get() const { return &info_; }

 private:
  const sluice_dim_info* list(const std::vector<Dimension>& dimensions) {
    auto& infos = dimensions_.emplace_back();
    for (const auto& [name, length] : dimensions)
      infos.push_back({name.c_str(), length, header_.is_unlimited(name) ? 1 : 0});
    return infos.data();
  }

  const sluice_att_info* list(std::vector<Attribute>& attributes) {
    auto& infos = attributes_.emplace_back();
    for (auto& [name, type, values] : attributes) {
      const std::int64_t count = std::ssize(values) / size_of(type);
      values.push_back({});  // Text becomes a C string.
      infos.push_back({name.c_str(), static_cast<int>(type), count, values.data()});
    }
    return infos.data();
  }

  Header header_;
  std::deque<std::vector<sluice_dim_info>> dimensions_;
  std::deque<std::vector<sluice_att_info>> attributes_;
  std::vector<sluice_var_info> variables_;
  sluice_file_info info_{};
};

/// The headers that the model has not freed. They are tracked so that a stale pointer is an error and not a
/// crash.
struct FileInfoTable {
  std::mutex mutex;
  std::map<const sluice_file_info*, std::unique_ptr<FileInfo>> alive;
};

FileInfoTable& infos() {
  static auto* const instance = new FileInfoTable;
  return *instance;
}

const sluice_file_info& checked(const sluice_file_info* info) {
  const std::scoped_lock lock(infos().mutex);
  if (!infos().alive.contains(required(info, "info")))
    throw Error(Code::unknown_id, "info has been freed, or is not from sluice_inq_file");
  return *info;
}

template <class Item>
const Item* named(const Item* items, std::int64_t count, const char* name, const std::string& lack) {
  const std::string_view wanted = required(name, "name");
  std::vector<std::string> names;
  for (const Item& item : std::span(items, count)) {
    if (item.name == wanted) return &item;
    names.push_back(printable(item.name));
  }
  throw Error(Code::mismatch, lack, ' ', quote(wanted), suggest(wanted, names));
}

const sluice_var_info* variable_named(const sluice_file_info& file, const char* name) {
  return named(file.vars, file.nvars, name, "the file has no variable");
}

}  // namespace

int sluice_prefetch_hyperslab(sluice_context* context, const char* path, const char* var, int64_t record,
                              const char* dims, const int64_t* starts, const int64_t* counts,
                              sluice_id layout, int type, void* data, int64_t count, MPI_Info hints,
                              sluice_ticket* ticket) {
  return sluice_binding_prefetch(context, path, var, record, dims, starts, counts, layout, type, data, 1,
                                 &count, hints, ticket);
}

int sluice_prefetch(sluice_context* context, const char* path, const char* var, int64_t record,
                    sluice_id layout, int type, void* data, int64_t count, MPI_Info hints,
                    sluice_ticket* ticket) {
  return sluice_prefetch_hyperslab(context, path, var, record, "", nullptr, nullptr, layout, type, data,
                                   count, hints, ticket);
}

int sluice_inq_file(sluice_context* context, const char* path, MPI_Info hints,
                    const sluice_file_info** info) {
  return on_context(context, "sluice_inq_file", [&](Context& self) {
    *required(info, "info") = nullptr;
    auto made = std::make_unique<FileInfo>(self.inquire(
        os::absolute_path(required(path, "path")), parse_read_hints(mpi::read_hints(hints), std::nullopt)));
    *info = made->get();
    const std::scoped_lock lock(infos().mutex);
    infos().alive[*info] = std::move(made);
  });
}

int sluice_inq_dim(const sluice_file_info* info, const char* name, const sluice_dim_info** dim) {
  return guarded([&] {
    const sluice_file_info& file = checked(info);
    *required(dim, "dim") = named(file.dims, file.ndims, name, "the file has no dimension");
  });
}

int sluice_inq_var(const sluice_file_info* info, const char* name, const sluice_var_info** var) {
  return guarded([&] { *required(var, "var") = variable_named(checked(info), name); });
}

int sluice_inq_att(const sluice_file_info* info, const char* var, const char* name,
                   const sluice_att_info** att) {
  return guarded([&] {
    const sluice_file_info& file = checked(info);
    const sluice_var_info* owner = var == nullptr ? nullptr : variable_named(file, var);
    *required(att, "att") =
        owner == nullptr
            ? named(file.atts, file.natts, name, "the file has no global attribute")
            : named(owner->atts, owner->natts, name, cat("variable ", quote(var), " has no attribute"));
  });
}

int sluice_free_info(const sluice_file_info* info) {
  return guarded([&] {
    if (info == nullptr) return;
    checked(info);
    const std::scoped_lock lock(infos().mutex);
    infos().alive.erase(info);
  });
}
