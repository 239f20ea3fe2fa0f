// A hump of water collapses in a rotating, doubly periodic basin. The linear shallow water equations are
// solved on a C grid, in strips of rows with a halo, and Sluice's streams write the fields while the model
// steps on.
//
// shallow_water [NUDGE [CRASH]] moves the hump by so many cells, and is killed after step CRASH.
#include <cmath>
#include <csignal>
#include <iomanip>
#include <iostream>
#include <sluice/sluice.hpp>
#include <thread>

namespace {

constexpr std::int64_t cells = 384;  // Along each side.
constexpr double spacing_m = 5e3;
constexpr double depth_m = 1000;
constexpr double gravity = 9.81;
constexpr double coriolis = 1e-4;
constexpr double step_s = 20;
constexpr int steps = 1080;

/// This rank's rows, with a halo of one cell all round.
struct Field {
  explicit Field(std::int64_t own_rows) : rows(own_rows), values((rows + 2) * (cells + 2)) {}
  double& operator()(std::int64_t j, std::int64_t i) { return values[(j + 1) * (cells + 2) + i + 1]; }

  std::int64_t rows;
  std::vector<double> values;
};

class Basin {
 public:
  Basin(MPI_Comm ranks, int rank, int size, int nudge)
      : first_row(cells * rank / size),
        rows(cells * (rank + 1) / size - first_row),
        height(rows),
        u(rows),
        v(rows),
        ranks_(ranks),
        south_((rank + size - 1) % size),
        north_((rank + 1) % size) {
    update(height, [&](std::int64_t j, std::int64_t i) {
      const double distance = std::hypot(static_cast<double>(first_row + j) - 0.4 * cells,
                                         static_cast<double>(i - nudge) - 0.5 * cells);
      return std::exp(-std::pow(distance / 20, 2));
    });
  }

  void step() {
    update(u, [&](std::int64_t j, std::int64_t i) {
      const double across = (v(j, i) + v(j + 1, i) + v(j, i - 1) + v(j + 1, i - 1)) / 4;
      return step_s * (coriolis * across - gravity * (height(j, i) - height(j, i - 1)) / spacing_m);
    });
    update(v, [&](std::int64_t j, std::int64_t i) {
      const double across = (u(j, i) + u(j, i + 1) + u(j - 1, i) + u(j - 1, i + 1)) / 4;
      return step_s * (-coriolis * across - gravity * (height(j, i) - height(j - 1, i)) / spacing_m);
    });
    update(height, [&](std::int64_t j, std::int64_t i) {
      return -step_s * depth_m * (u(j, i + 1) - u(j, i) + v(j + 1, i) - v(j, i)) / spacing_m;
    });
  }

  std::int64_t first_row;
  std::int64_t rows;
  Field height;
  Field u;
  Field v;

 private:
  template <class Change>
  void update(Field& field, const Change& change) {
    for (std::int64_t j = 0; j < rows; ++j) {
      for (std::int64_t i = 0; i < cells; ++i) field(j, i) += change(j, i);
      field(j, -1) = field(j, cells - 1);
      field(j, cells) = field(j, 0);
    }
    std::vector<MPI_Request> requests(4);
    MPI_Irecv(&field(-1, -1), cells + 2, MPI_DOUBLE, south_, 0, ranks_, &requests[0]);
    MPI_Irecv(&field(rows, -1), cells + 2, MPI_DOUBLE, north_, 1, ranks_, &requests[1]);
    MPI_Isend(&field(rows - 1, -1), cells + 2, MPI_DOUBLE, north_, 0, ranks_, &requests[2]);
    MPI_Isend(&field(0, -1), cells + 2, MPI_DOUBLE, south_, 1, ranks_, &requests[3]);
    // MPI_Waitall would spin, and a laptop has fewer cores than this demo has ranks.
    for (int done = 0; done == 0; std::this_thread::yield())
      MPI_Testall(4, requests.data(), &done, MPI_STATUSES_IGNORE);
  }

  MPI_Comm ranks_;
  int south_;
  int north_;
};

/// What the model offers. shallow_water.yaml says what becomes of it.
class Offer {
 public:
  Offer(const sluice::Context& io, const Basin& basin) : io_(io) {
    io.set_clock("standard", "2000-01-01 00:00:00");
    const sluice::Definitions fields = io.fields();
    fields.set_attribute("title", "Geostrophic adjustment in shallow water");

    const auto field = [&](const std::string& name, const std::string& y, const std::string& x,
                           const char* standard_name, const char* units) {
      const auto layout = io.layout_blocks(y + ' ' + x, {cells, cells},
                                           {{{basin.first_row, 0}, {basin.rows, cells}}}, {1, 1});
      const auto variable = fields.define_variable<float>(name, "time " + y + ' ' + x, layout);
      variable.set_attribute("standard_name", standard_name);
      variable.set_attribute("units", units);
      return variable;
    };
    height_ = field("height", "y", "x", "sea_surface_height_above_mean_sea_level", "m");
    u_ = field("u", "y", "x_face", "barotropic_sea_water_x_velocity", "m s-1");
    v_ = field("v", "y_face", "x", "barotropic_sea_water_y_velocity", "m s-1");
    for (const std::string name : {"x", "y", "x_face", "y_face"}) {
      const auto axis = fields.define_variable<double>(name, name);
      axis.set_attribute("standard_name", "projection_" + name.substr(0, 1) + "_coordinate");
      axis.set_attribute("axis", name[0] == 'x' ? "X" : "Y");
      axis.set_attribute("units", "m");
      std::vector<double> values;
      for (int i = 0; i < cells; ++i) values.push_back((i + (name.size() == 1 ? 0.5 : 0)) * spacing_m);
      axis.put(values);  // Once. It goes into every file that needs it.
    }
  }

  void make(double seconds, const Basin& basin) const {
    io_.set_time(seconds);
    height_.put(basin.height.values);  // Doubles with a halo become floats without one.
    u_.put(basin.u.values);
    v_.put(basin.v.values);
  }

 private:
  const sluice::Context& io_;
  sluice::Variable<float> height_;
  sluice::Variable<float> u_;
  sluice::Variable<float> v_;
};

void simulate(MPI_Comm ranks, int nudge, int crash) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(ranks, &rank);
  MPI_Comm_size(ranks, &size);
  Basin basin(ranks, rank, size, nudge);
  sluice::Context io(ranks, "shallow_water");
  const Offer offer(io, basin);
  offer.make(0, basin);

  const double start_s = MPI_Wtime();
  double output_s = 0;
  for (int step = 1; step <= steps; ++step) {
    basin.step();
    const double before_s = MPI_Wtime();
    offer.make(step * step_s, basin);
    output_s += MPI_Wtime() - before_s;
    if (step == crash) std::raise(SIGKILL);
  }
  const double run_s = MPI_Wtime() - start_s;
  io.disconnect();

  MPI_Allreduce(MPI_IN_PLACE, &output_s, 1, MPI_DOUBLE, MPI_MAX, ranks);
  if (rank != 0) return;
  std::cout << std::fixed << std::setprecision(1) << "The output cost the model " << 1e3 * output_s
            << " ms of its " << 1e3 * run_s << " ms (" << 100 * output_s / run_s << "%), on the slowest of "
            << size << " ranks.\n";
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const sluice::Runtime runtime;
    simulate(runtime.communicator(), argc > 1 ? std::stoi(argv[1]) : 0, argc > 2 ? std::stoi(argv[2]) : 0);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "shallow_water: " << error.what() << '\n';
    return 1;
  }
}
