#include "protocol/platform/mpi/info.hpp"

#include <array>

#include "protocol/base/error.hpp"
#include "protocol/platform/mpi/request.hpp"

namespace sluice::internal::mpi {

Info::Info(const std::vector<Hint>& hints) {
  for (const auto& [key, value] : hints) {  // MPI would abort on these.
    if (key.empty() || key.size() >= MPI_MAX_INFO_KEY || value.empty() || value.size() >= MPI_MAX_INFO_VAL) {
      throw Error(Code::invalid, "the hint ", quote(key), " has a key or a value that is empty or too long");
    }
  }
  check(MPI_Info_create(&handle_), "MPI_Info_create");
  for (const auto& [key, value] : hints)
    check(MPI_Info_set(handle_, key.c_str(), value.c_str()), "MPI_Info_set");
}

Info::~Info() { MPI_Info_free(&handle_); }

std::vector<Hint> read_hints(MPI_Info info) {
  std::vector<Hint> hints;
  int count = 0;
  if (info != MPI_INFO_NULL && info != MPI_Info{})
    check(MPI_Info_get_nkeys(info, &count), "MPI_Info_get_nkeys");
  for (int i = 0; i < count; ++i) {
    std::array<char, MPI_MAX_INFO_KEY + 1> key{};
    std::array<char, MPI_MAX_INFO_VAL + 1> value{};
    int found = 0;
    check(MPI_Info_get_nthkey(info, i, key.data()), "MPI_Info_get_nthkey");
    check(MPI_Info_get(info, key.data(), MPI_MAX_INFO_VAL, value.data(), &found), "MPI_Info_get");
    hints.push_back({key.data(), value.data()});
  }
  return hints;
}

}  // namespace sluice::internal::mpi
