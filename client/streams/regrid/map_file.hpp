#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "client/streams/regrid/file_reader.hpp"
#include "client/streams/regrid/weights.hpp"

namespace sluice::internal::client {

/// A file of weights, in the format of ESMF, NCO and TempestRemap, or in that of SCRIP and CDO.
class MapFile {
 public:
  enum class Side : std::uint8_t { source, target };

  /// Collective, as are `read_target`, `check_grid` and `read_weights`. Each throws on all ranks.
  MapFile(const Peers& peers, FileReader& reader, std::string path);

  /// The lengths of a grid's dimensions, slowest first.
  [[nodiscard]] const std::vector<std::int64_t>& shape(Side side) const {
    return shapes_.at(static_cast<std::size_t>(side));
  }
  [[nodiscard]] bool is_conservative() const { return is_conservative_; }
  /// Finds a grid's dimensions among those of a field, or checks `known`. Throws if they do not fit.
  [[nodiscard]] Range dimensions_in(const Variable& field, Side side, std::optional<Range> known) const;

  /// The target, as a curvilinear or an unstructured grid.
  [[nodiscard]] Grid read_target() const;
  /// Throws unless the file has its cells where the grid has them.
  void check_grid(Side side, const Grid& grid) const;
  /// `rows` is the number of rows that the ranks share of the target.
  [[nodiscard]] Weights read_weights(std::int64_t rows) const;

 private:
  struct Format;

  void read_header();
  [[nodiscard]] std::int64_t cells(Side side) const;
  [[nodiscard]] const Variable& variable(std::string_view name) const;
  [[nodiscard]] std::vector<double> read(std::string_view name, Range range) const;
  [[nodiscard]] std::vector<double> read_degrees(std::string_view name, Range range) const;
  void together(const std::function<void()>& action) const;

  const Peers& peers_;
  FileReader& reader_;
  std::string path_;
  Header header_;
  const Format* format_ = nullptr;
  std::array<std::vector<std::int64_t>, 2> shapes_;
  bool is_conservative_ = false;
};

}  // namespace sluice::internal::client
