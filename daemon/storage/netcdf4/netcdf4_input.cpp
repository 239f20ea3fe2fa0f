// NetCDF-4 input through netCDF-C.
#include <fcntl.h>
#include <netcdf.h>
#include <sys/stat.h>

#include <set>

#include "daemon/storage/format/format.hpp"
#include "daemon/storage/netcdf4/zstd_filter.hpp"
#include "protocol/netcdf/values.hpp"

namespace sluice::internal::daemon::netcdf4 {
namespace {

using netcdf::check;

/// A chunk is decompressed as a whole, so the chunks that consecutive blocks share should stay in the cache.
constexpr std::size_t chunk_cache_bytes = 48 * mib;
constexpr std::size_t chunk_cache_slots = 4133;

class Netcdf4Input final : public InputFile {
 public:
  explicit Netcdf4Input(const mpi::Communicator& crew) : crew_(crew) { all().insert(this); }
  Netcdf4Input(const Netcdf4Input&) = delete;
  Netcdf4Input& operator=(const Netcdf4Input&) = delete;
  ~Netcdf4Input() override { all().erase(this); }

  void open(const std::filesystem::path& path) {
    crew_.together([&] {
      register_zstd_filter();
      // By default netCDF-C keeps a cache for every variable that has ever been read. The setting applies to
      // the whole process, which may be the model's, so it is restored afterwards.
      std::size_t usual_bytes = 0;
      std::size_t usual_slots = 0;
      float usual_preemption = 0;
      check(nc_get_chunk_cache(&usual_bytes, &usual_slots, &usual_preemption), "opening it");
      check(nc_set_chunk_cache(1, 1, 1), "opening it");
      const auto failure = attempt([&] {
        auto descriptor = os::Descriptor::open(path, O_RDONLY);
        if (fstat(descriptor.number(), &status_) != 0) throw os::system_error("cannot look at it");
        close_outdated_readers();
        file_.emplace(std::move(descriptor), NC_NOWRITE);
        contents_ = netcdf::read_contents(file_->id());
      });
      nc_set_chunk_cache(usual_bytes, usual_slots, usual_preemption);
      raise_if(failure);
    });
  }

  [[nodiscard]] const Header& header() const override { return contents_.header; }

  void measure_strings(const std::optional<std::string>& variable) override {
    require_open();
    for (std::size_t i = 0; i < contents_.stored.size(); ++i) {
      if (!variable || variable == contents_.header.variables[i].name) netcdf::measure_strings(contents_, i);
    }
  }

  void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) override {
    crew_.together([&] {
      require_open();
      const netcdf::StoredVariable& stored = contents_.stored.at(variable);
      if (range.count > 0 && cached_ != variable) {
        release_buffers();
        check(netcdf::set_chunk_cache(stored.group, stored.id, chunk_cache_bytes, chunk_cache_slots),
              "reading");
        cached_ = variable;
      }
      for (const Hyperslab& box : within.boxes(range)) {
        netcdf::read_values(contents_, variable, box, out);
        out += box.elements() * size_of(contents_.header.variables[variable].type);
      }
    });
  }

  void release_buffers() override {
    if (cached_)
      netcdf::set_chunk_cache(contents_.stored[*cached_].group, contents_.stored[*cached_].id, 1, 1);
    cached_.reset();
  }

 private:
  static std::set<Netcdf4Input*>& all() {
    static auto* const readers = new std::set<Netcdf4Input*>;
    return *readers;
  }

  /// HDF5 lets all readers of a file in one process share a cache, even if the file has changed between them.
  void close_outdated_readers() const {
    const auto version = [](const struct stat& each) {
      return std::tuple(each.st_size, each.st_mtim.tv_sec, each.st_mtim.tv_nsec);
    };
    for (Netcdf4Input* other : all()) {
      if (other->status_.st_dev != status_.st_dev || other->status_.st_ino != status_.st_ino ||
          version(other->status_) == version(status_))
        continue;
      other->cached_.reset();
      other->file_.reset();
    }
  }

  void require_open() const {
    if (!file_) throw Error(Code::io, "the file has changed while it was being read");
  }

  struct stat status_{};
  const mpi::Communicator& crew_;
  std::optional<netcdf::File> file_;
  netcdf::Contents contents_;
  /// The only variable that has a chunk cache.
  std::optional<std::int32_t> cached_;
};

}  // namespace

bool can_read() { return true; }

std::unique_ptr<InputFile> open_input(const mpi::Communicator& crew, const std::filesystem::path& path) {
  auto file = std::make_unique<Netcdf4Input>(crew);
  file->open(path);
  return file;
}

}  // namespace sluice::internal::daemon::netcdf4
