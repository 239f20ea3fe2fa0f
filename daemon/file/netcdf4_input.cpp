// NetCDF-4 input through netCDF-C.
#include <netcdf.h>

#include "daemon/file/format.hpp"
#include "daemon/file/netcdf4_header.hpp"
#include "daemon/file/zstd_filter.hpp"

namespace sluice::daemon::netcdf4 {
namespace {

/// A chunk is unpacked whole, so those that consecutive blocks cut through should stay at hand.
constexpr std::size_t chunk_cache_bytes = 48 * mib;
constexpr std::size_t chunk_cache_slots = 4133;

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
      register_zstd_filter();
      // Left alone, netCDF keeps a cache for every variable that has ever been read. The setting is the whole
      // process's, which may be the model's.
      std::size_t usual_bytes = 0;
      std::size_t usual_slots = 0;
      float usual_preemption = 0;
      check(nc_get_chunk_cache(&usual_bytes, &usual_slots, &usual_preemption), "opening it");
      check(nc_set_chunk_cache(1, 1, 1), "opening it");
      const auto failure = attempt([&] {
        int id = -1;
        check(nc_open(path.c_str(), NC_NOWRITE, &id), "opening it");
        id_ = id;
        contents_ = read_contents(id_);
      });
      nc_set_chunk_cache(usual_bytes, usual_slots, usual_preemption);
      raise_if(failure);
    });
  }

  [[nodiscard]] const Header& header() const override { return contents_.header; }

  void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) override {
    crew_.together([&] {
      const auto [group, id] = contents_.ids.at(variable);
      if (range.count > 0 && cached_ != variable) {
        rest();
        check(nc_set_var_chunk_cache(group, id, chunk_cache_bytes, chunk_cache_slots, 1), "reading");
        cached_ = variable;
      }
      for (const Hyperslab& box : within.boxes(range)) {
        const std::vector<std::size_t> start(box.start.begin(), box.start.end());
        const std::vector<std::size_t> count(box.count.begin(), box.count.end());
        check(nc_get_vara(group, id, start.data(), count.data(), out), "reading");
        out += box.elements() * size_of(contents_.header.variables[variable].type);
      }
    });
  }

  void rest() override {
    if (cached_)
      nc_set_var_chunk_cache(contents_.ids[*cached_].first, contents_.ids[*cached_].second, 1, 1, 1);
    cached_.reset();
  }

 private:
  const mpi::Communicator& crew_;
  int id_ = -1;
  Contents contents_;
  std::optional<std::int32_t> cached_;
};

}  // namespace

bool can_read() { return true; }

std::unique_ptr<InputFile> open_input(const mpi::Communicator& crew, const std::filesystem::path& path) {
  auto file = std::make_unique<Netcdf4Input>(crew);
  file->open(path);
  return file;
}

}  // namespace sluice::daemon::netcdf4
