#pragma once

#include <optional>

#include "client/tools/replay/source_file.hpp"

namespace sluice::replay {

enum class Style : std::uint8_t { blocks, rows, scattered };

/// This rank's part of some neighbouring dimensions of a variable: one block, or an index list.
struct RankPart {
  std::size_t first = 0;  ///< The position of those dimensions in the variable's shape.
  Shape shape;
  Shape start{};
  Shape count{};
  std::optional<Shape> indices{};

  /// Reads the array that a model would put for this part.
  [[nodiscard]] Bytes read(const SourceFile& file, const SourceVariable& variable, std::int64_t record) const;
};

/// Splits variables among the ranks as a model would.
class Decomposition {
 public:
  Decomposition(Style style, int rank, int ranks) : style_(style), rank_(rank), ranks_(ranks) {}

  /// Loads the maps of an E3SM-IO decomposition file. A map replaces the style wherever its shape fits.
  void load_maps(const SourceFile& file, const std::string& path);
  /// Returns this rank's part of a variable, or nothing if rank 0 writes the variable alone.
  [[nodiscard]] std::optional<RankPart> part_of(const SourceVariable& variable) const;
  [[nodiscard]] bool has_map_for(const SourceVariable& variable) const {
    return mapped(variable).has_value();
  }

 private:
  [[nodiscard]] std::optional<RankPart> mapped(const SourceVariable& variable) const;

  Style style_;
  int rank_;
  int ranks_;
  std::vector<RankPart> maps_;
};

}  // namespace sluice::replay
