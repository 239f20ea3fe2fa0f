// sluice-growth FOLDER VARIABLES RECORDS CELLS FILES IS_SCATTERED: writes that much, with each cell's index
// as its value, and prints the time and the peaks of memory.
#include <algorithm>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <random>
#include <sluice/sluice.hpp>

namespace {

/// A line of /proc/PID/status.
double mib_of(const std::string& process, const std::string& key) {
  std::ifstream status("/proc/" + process + "/status");
  double size_kib = 0;
  for (std::string word; status >> word && word != key;) {
  }
  status >> size_kib;
  return size_kib / 1024;
}

void run(MPI_Comm ranks, const std::vector<std::string>& words) {
  const auto number = [&](std::size_t index) { return std::stoll(words.at(index)); };
  const std::int64_t cells = number(3);
  std::vector<std::int64_t> indices(cells);
  std::iota(indices.begin(), indices.end(), 0);
  const bool is_scattered = number(5) == 1;
  if (is_scattered) std::ranges::shuffle(indices, std::mt19937_64(cells));
  const std::vector<float> values(indices.begin(), indices.end());

  sluice::Context io(ranks, "growth");
  const double start_s = MPI_Wtime();
  const sluice::Indices shape{cells};
  const std::vector<sluice::Block> whole{{{0}, shape}};
  const auto layout =
      is_scattered ? io.layout_indices("x", shape, indices) : io.layout_blocks("x", shape, whole);
  const auto history = io.define_collection("history");
  std::vector<sluice::Variable<float>> variables;
  for (std::int64_t i = 0; i < number(1); ++i) {
    variables.push_back(history.define_variable<float>("v" + std::to_string(i), "time x", layout));
    variables.back().set_attribute("units", "K");
  }
  for (std::int64_t file = 0; file < number(4); ++file) {
    for (std::int64_t record = 0; record < number(2); ++record) {
      history.begin(words[0] + '/' + std::to_string(file) + ".nc");
      for (const auto& variable : variables) variable.put(values);
      history.commit();
    }
  }
  history.close_file().wait();
  const double total_s = MPI_Wtime() - start_s;

  double daemon_mib = 0;
  const auto status = nlohmann::json::parse(io.query());
  for (const auto& rank : status.at("services").at(0).at("ranks"))
    daemon_mib = std::max(daemon_mib, mib_of(rank.at("pid").dump(), "VmHWM:"));
  const nlohmann::json figures{
      {"total_s", total_s}, {"client_mib", mib_of("self", "VmHWM:")}, {"daemon_mib", daemon_mib}};
  std::cout << "result " << figures << '\n';
  io.disconnect();
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const sluice::Runtime runtime;
    run(runtime.communicator(), {argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "sluice-growth: " << error.what() << '\n';
    return 1;
  }
}
