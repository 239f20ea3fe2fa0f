#pragma once

#include "client/bindings/xios/steps/time_filter.hpp"

/// The nodes at which the model's arrays enter and leave the graph.
namespace sluice::internal::xios {

/// One of the model's arrays of floats or doubles.
template <class Byte>
struct ModelArray {
  Byte* data = nullptr;
  Type type = Type::f64;
  std::span<const std::int64_t> shape;  ///< Fastest first.
};

/// The values that the field's default_value marks as missing, if it detects them. `stored` is their type in
/// the file that they come from.
client::MissingCells missing_cells_of(const Element& field, Type stored = Type::f64);

/// Where xios_send_field puts a field. Only the first array of a step counts.
class SentField final : public Node {
 public:
  SentField(const Element& field, const Grid& grid, const StepClock& clock)
      : Node(local_array(grid.count)),
        place_(field.place()),
        grid_(grid),
        clock_(clock),
        missing_(missing_cells_of(field)) {}

  void put(const ModelArray<const std::byte>& array);
  /// The field goes on when all its tiles have come.
  void put_tile(const ModelArray<const std::byte>& array, std::int64_t tile);
  void take(std::size_t /*input*/, const Sample& sample) override { send(sample); }
  void end_step() override;

 private:
  /// Where the elements of one tile are in its array, with gaps for the other tiles' elements.
  struct Tile {
    std::vector<Stretch> positions;
    bool has_come = false;
  };

  void plan_tiles();

  std::string place_;
  const Grid& grid_;
  const StepClock& clock_;
  client::MissingCells missing_;
  std::optional<std::int64_t> sent_step_;
  std::vector<Tile> tiles_;
  std::size_t tiles_come_ = 0;
  std::vector<double> joined_;
  client::Sampler joined_cells_{0};
};

/// Keeps a field's latest values for xios_recv_field.
class ReceivedField final : public client::Consumer {
 public:
  ReceivedField(const Element& field, const Grid& grid, const StepClock& clock)
      : grid_(grid), clock_(clock), default_value_(field.number("default_value")) {}

  [[nodiscard]] bool wants(std::size_t /*input*/) const override { return true; }
  void take(std::size_t input, const Sample& sample) override;
  [[nodiscard]] bool has_values() const { return step_ == clock_.step; }
  /// It leaves the array's halos and masked cells as they are.
  void get(const ModelArray<std::byte>& array) const;
  /// Frees the values, for a field that can make them again.
  void forget() {
    values_ = std::vector<double>();
    step_.reset();
  }

 private:
  const Grid& grid_;
  const StepClock& clock_;
  std::optional<double> default_value_;
  std::optional<std::int64_t> step_;
  std::vector<double> values_;
};

}  // namespace sluice::internal::xios
