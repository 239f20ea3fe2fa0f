// The model for `scripts/bench derived`: sluice-derived CASE ROWS COLUMNS LEVELS STEPS. derived.py has the
// YAML.
//
// It prints the seconds that each step has spent in the library, and those of a plain loop for the same work.
#include <sys/resource.h>

#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sluice/sluice.hpp>
#include <vector>

namespace {

struct Size {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t levels = 0;
};

template <class Action>
double seconds_for(const Action& action) {
  const double start = MPI_Wtime();
  action();
  return MPI_Wtime() - start;
}

std::vector<float> wave(std::int64_t count, float frequency) {
  std::vector<float> values(count);
  for (std::int64_t i = 0; i < count; ++i)
    values[i] = 10 * std::sin(frequency * static_cast<float>(i % 10007));
  return values;
}

[[gnu::noinline]] void add_speeds(const std::vector<float>& u, const std::vector<float>& v,
                                  std::vector<double>& sums) {
  for (std::size_t i = 0; i < u.size(); ++i) sums[i] += std::sqrt(double{u[i]} * u[i] + double{v[i]} * v[i]);
}

[[gnu::noinline]] void compute_speeds(const std::vector<float>& u, const std::vector<float>& v,
                                      std::vector<float>& speeds) {
  for (std::size_t i = 0; i < u.size(); ++i)
    speeds[i] = static_cast<float>(std::sqrt(double{u[i]} * u[i] + double{v[i]} * v[i]));
}

[[gnu::noinline]] void interpolate(const std::vector<float>& a, const std::vector<float>& b, float weight,
                                   std::vector<float>& out) {
  for (std::size_t i = 0; i < a.size(); ++i) out[i] = a[i] + weight * (b[i] - a[i]);
}

/// A curvilinear grid: a global one whose meridians wind to and fro.
void put_grid(sluice::Context& io, const sluice::Layout& layout, Size size) {
  const auto latitude = [&](double row) { return 180 * row / static_cast<double>(size.rows) - 90; };
  io.fields().define_dimension("corner", 4);
  for (const std::string name : {"lat", "lon"}) {
    const auto at = [&](double row, double column) {
      return name == "lat"
                 ? latitude(row)
                 : 360 * column / static_cast<double>(size.columns) + 9 * std::sin(latitude(row) / 20);
    };
    std::vector<double> centres;
    std::vector<double> corners;
    for (std::int64_t cell = 0; cell < size.rows * size.columns; ++cell) {
      const std::int64_t row = cell / size.columns;
      const auto j = static_cast<double>(row);
      const auto i = static_cast<double>(cell % size.columns);
      centres.push_back(at(j + 0.5, i + 0.5));
      corners.insert(corners.end(), {at(j, i), at(j, i + 1), at(j + 1, i + 1), at(j + 1, i)});
    }
    const auto axis = io.fields().define_variable<double>(name, "y x", layout);
    axis.set_attribute("units", name == "lat" ? "degrees_north" : "degrees_east");
    axis.set_attribute("bounds", name + "_bounds");
    axis.put(centres);
    io.fields().define_variable<double>(name + "_bounds", "y x corner", layout).put(corners);
  }
}

nlohmann::json run(const std::string& kind, Size size, int steps, MPI_Comm ranks) {
  sluice::Context io(ranks, "model");
  io.set_clock("noleap", "2000-01-01");
  const auto layout =
      io.layout_blocks("y x", {size.rows, size.columns}, {{{0, 0}, {size.rows, size.columns}}});
  io.fields().define_dimension("lev", size.levels);
  const auto define = [&](const char* name) {
    auto field = io.fields().define_variable<float>(name, "time lev y x", layout);
    field.set_attribute("coordinates", "lat lon");
    return field;
  };
  const auto u_field = define("U");
  const auto v_field = define("V");
  const auto speed_field = define("speed");
  put_grid(io, layout, size);
  std::vector<float> heights;
  for (std::int64_t level = 0; level < size.levels; ++level) heights.push_back(static_cast<float>(level));
  io.fields().define_variable<float>("lev", "lev").put(heights);

  const std::int64_t count = size.rows * size.columns * size.levels;
  const std::vector<float> u = wave(count, 0.01F);
  const std::vector<float> v = wave(count, 0.03F);
  std::vector<float> out(kind == "put" ? 0 : count);
  std::vector<double> sums(kind == "speed" ? count : 0);
  nlohmann::json seconds;
  for (int step = 1; step <= steps + 1; ++step) {
    seconds["set_time"].push_back(seconds_for([&] { io.set_time(3600.0 * step); }));
    if (step > steps) break;
    if (kind == "get") {
      seconds["calls"].push_back(seconds_for([&] { u_field.get(out); }));
      seconds["loop"].push_back(
          seconds_for([&] { interpolate(u, v, 0.01F * static_cast<float>(step), out); }));
      continue;
    }
    seconds["calls"].push_back(seconds_for([&] {
      u_field.put(u);
      v_field.put(v);
    }));
    if (kind != "speed") continue;
    seconds["loop"].push_back(seconds_for([&] { add_speeds(u, v, sums); }));
    seconds["loop_and_put"].push_back(seconds_for([&] {
      compute_speeds(u, v, out);
      speed_field.put(out);
    }));
  }
  io.disconnect();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  seconds["peak_mib"].push_back(usage.ru_maxrss / 1024);  // NOLINT(cppcoreguidelines-pro-type-union-access)
  return seconds;
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  const sluice::Runtime runtime;
  const Size size{std::stoll(arguments.at(1)), std::stoll(arguments.at(2)), std::stoll(arguments.at(3))};
  std::cout << run(arguments.at(0), size, std::stoi(arguments.at(4)), runtime.communicator()) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
