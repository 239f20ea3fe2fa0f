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

  /// The array that a model with this share would put.
  [[nodiscard]] Bytes read(const SourceFile& file, const SourceVariable& variable, std::int64_t record) const;
};

/// Splits variables among the ranks as a model would.
class Decomposition {
 public:
  Decomposition(Style style, int rank, int ranks) : style_(style), rank_(rank), ranks_(ranks) {}

  /// Takes the maps of an E3SM-IO decomposition file. They win over the style wherever their shape fits.
  void load_maps(const SourceFile& file, const std::string& path);
  /// Nothing for a variable that rank 0 writes alone.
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
