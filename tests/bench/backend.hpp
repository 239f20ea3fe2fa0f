#pragma once

#include <mpi.h>

#include <memory>

#include "tests/bench/workload.hpp"

namespace sluice::bench {

/// One way to write a workload. Constructing it is the definition phase.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Whether it has the model compute straight into its own memory, in `hand_over`.
  [[nodiscard]] virtual bool computes_in_place() const { return false; }
  /// Hands over every variable, and gives the seconds of that which were the model's own computing.
  virtual double hand_over(int step) = 0;
  /// Returns when the file is closed.
  virtual void close() = 0;
  /// Reads the output back, on rank 0 alone. Throws at the first wrong value.
  virtual void verify() const = 0;
};

/// One way to read a workload from a file that is there already.
class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  /// Gives every variable of this step, laid out like the workload's values.
  virtual const float* fetch(int step) = 0;
  virtual void close() = 0;
};

struct Setup {
  const Workload& workload;
  MPI_Comm ranks;
  int rank;
  int size;
  std::string path;
  MPI_Comm with_io_rank = MPI_COMM_NULL;  ///< ParallelIO's I/O rank, followed by `ranks`.
};

std::unique_ptr<Backend> make_memcpy(const Setup& setup);
std::unique_ptr<Backend> make_pwrite(const Setup& setup);
std::unique_ptr<Backend> make_pnetcdf(const Setup& setup);
/// `variant` may be "reserve" or "zstd".
std::unique_ptr<Backend> make_sluice(const Setup& setup, const std::string& transport,
                                     const std::string& variant = "");
std::unique_ptr<Backend> make_plain_loop(const Setup& setup);
std::unique_ptr<Backend> make_stream_mean(const Setup& setup);
std::unique_ptr<Backend> make_adios2(const Setup& setup);
/// Makes this rank the I/O rank of so many writers or readers, one after another.
void serve_parallelio(MPI_Comm with_io_rank, int runs);
std::unique_ptr<Backend> make_parallelio(const Setup& setup);

std::unique_ptr<Reader> make_pnetcdf_reader(const Setup& setup);
std::unique_ptr<Reader> make_sluice_reader(const Setup& setup, const std::string& transport);
std::unique_ptr<Reader> make_parallelio_reader(const Setup& setup);

/// Through netCDF-C, which none of the writers uses for these files.
void verify_netcdf(const Setup& setup);
void require_equal(float found, float expected, const std::string& variable);

/// For the peers that need each rank's cells in rising order.
class Sorter {
 public:
  explicit Sorter(const Workload& workload);
  [[nodiscard]] const std::vector<std::int64_t>& cells() const { return cells_; }
  /// The values of variables [first, end) in that order. They stay valid until the next call.
  float* sort(std::size_t first, std::size_t end);

 private:
  const Workload& workload_;
  std::vector<std::int32_t> order_;
  std::vector<std::int64_t> cells_;
  std::vector<float> sorted_;
};

}  // namespace sluice::bench
