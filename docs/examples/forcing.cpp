// forcing IN.nc OUT.nc: steps through the records of sst(time, lat, lon), interpolating between each two,
// while the daemon reads the next. It writes the field that each step used.
#include <iostream>
#include <sluice/sluice.hpp>

namespace {

constexpr int steps_per_record = 4;

void run(MPI_Comm ranks, const std::string& input, const std::string& output) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(ranks, &rank);
  MPI_Comm_size(ranks, &size);
  // Declared before the context, so that they outlive any read that an exception leaves behind.
  std::vector<double> before;
  std::vector<double> after;
  std::vector<double> ahead;
  sluice::Context io(ranks, "forcing");

  const sluice::FileInfo file = io.inquire(input);
  const std::int64_t records = file.dimension("time").length;
  const std::int64_t rows = file.dimension("lat").length;
  const std::int64_t columns = file.dimension("lon").length;
  const std::int64_t first_row = rows * rank / size;
  const std::int64_t own_rows = rows * (rank + 1) / size - first_row;
  const auto grid =
      io.layout_blocks("lat lon", {rows, columns}, {{{first_row, 0}, {own_rows, columns}}}, {1, 1});
  std::vector<double> sst((own_rows + 2) * (columns + 2));
  before = after = ahead = sst;

  const auto history = io.define_collection("history");
  const auto used = history.define_variable<float>("sst", "time lat lon", grid);

  io.prefetch({input, "sst", 0}, grid, after).wait();
  sluice::Ticket next = io.prefetch({input, "sst", 1}, grid, ahead);
  for (std::int64_t record = 1; record < records; ++record) {
    next.wait();  // One copy: the daemon has read it during the steps before.
    before.swap(after);
    after.swap(ahead);
    if (record + 1 < records) next = io.prefetch({input, "sst", record + 1}, grid, ahead);

    for (int step = 0; step < steps_per_record; ++step) {
      const double weight = static_cast<double>(step) / steps_per_record;
      for (std::size_t i = 0; i < sst.size(); ++i) sst[i] = (1 - weight) * before[i] + weight * after[i];
      history.begin(output);
      used.put(sst);
      history.commit();
    }
  }
  io.disconnect();
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::invalid_argument("usage: forcing IN.nc OUT.nc");
    const sluice::Runtime runtime;
    run(runtime.communicator(), argv[1], argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "forcing: " << error.what() << '\n';
    return 1;
  }
}
