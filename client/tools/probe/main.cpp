// sluice-probe FILE [HINT=VALUE]...: writes a file through Sluice and reads it back. `sluice doctor` runs it.
#include <endian.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <numeric>
#include <sluice/sluice.hpp>

namespace {

/// Checks the file's content without Sluice or MPI. `after` is the number of values in the file that follow
/// `values`.
bool file_holds(const std::string& path, const std::vector<std::int32_t>& values, std::int64_t after) {
  std::vector<std::uint32_t> stored(values.size());
  std::ifstream file(path, std::ios::binary);
  file.seekg(-4 * (std::ssize(values) + after), std::ios::end);
  file.read(reinterpret_cast<char*>(stored.data()), 4 * std::ssize(stored));
  return file && std::ranges::equal(stored, values, {}, [](std::uint32_t each) {
           return static_cast<std::int32_t>(be32toh(each));
         });
}

void probe(MPI_Comm ranks, const std::string& path, const sluice::Hints& hints) {
  constexpr std::int64_t length = 2 << 20;
  int rank = 0;
  int size = 0;
  int threads = 0;
  MPI_Comm_rank(ranks, &rank);
  MPI_Comm_size(ranks, &size);
  MPI_Query_thread(&threads);
  std::vector<std::int32_t> values(length);
  std::iota(values.begin(), values.end(), rank * length);
  std::vector<std::int32_t> found(length);

  sluice::Context context(ranks, "probe", hints);
  const auto layout = context.layout_blocks("x", {size * length}, {{{rank * length}, {length}}});
  const auto collection = context.define_collection("probe", {{"format", "cdf5"}});
  const auto variable = collection.define_variable<std::int32_t>("count", "x", layout);
  const double start = MPI_Wtime();
  collection.begin(path);
  variable.put(values);
  collection.commit();
  collection.close_file().wait();
  const double seconds = MPI_Wtime() - start;
  context.prefetch({path, "count"}, layout, found).wait();
  context.disconnect();
  if (!file_holds(path, values, (size - 1 - rank) * length))
    throw std::runtime_error("the file does not hold the values that were written");
  if (found != values) throw std::runtime_error("what it read back is not what it wrote");
  if (rank != 0) return;
  std::cout << "wrote at " << static_cast<int>(4e-6 * size * length / seconds) << " MB/s, and read it back"
            << (threads == MPI_THREAD_MULTIPLE ? "" : "; no threads") << '\n'
            << std::flush;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 2) throw std::runtime_error("usage: sluice-probe FILE [HINT=VALUE]...");
    sluice::Hints hints{{"timeout", "10 s"}};
    for (const std::string& word : std::vector<std::string>(argv + 2, argv + argc))
      hints[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    const sluice::Runtime runtime;
    probe(runtime.communicator(), argv[1], hints);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << std::string("sluice-probe: ") + error.what() + '\n';
    return 1;
  }
}
