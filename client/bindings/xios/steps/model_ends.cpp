#include "client/bindings/xios/steps/model_ends.hpp"

#include <algorithm>
#include <cmath>

#include "protocol/model/conversion.hpp"

namespace sluice::internal::xios {
namespace {

/// Between floats and doubles the fill is never written, but a conversion needs one.
Conversion float_conversion(Type from, Type to) {
  static constexpr std::array<std::byte, sizeof(double)> fill{};
  return {from, to, fill.data()};
}

}  // namespace

client::MissingCells missing_cells_of(const Element& field, Type stored) {
  auto marker = field.number("default_value");
  if (!marker || !field.flag("detect_missing_value")) return client::MissingCells::computed();
  if (stored == Type::f32) marker = static_cast<float>(*marker);
  return {Type::f64, {Attribute::of_numbers(std::string(fill_attribute), Type::f64, std::vector{*marker})}};
}

void SentField::put(const ModelArray<const std::byte>& array) {
  grid_.check_shape(array.shape);
  if (std::exchange(sent_step_, clock_.step) != clock_.step)
    take(0, {array.data, array.type, &grid_.storage, &missing_});
}

void SentField::plan_tiles() {
  const auto tiled =
      std::ranges::find_if(grid_.components, [](const Component* each) { return !each->tiles.empty(); });
  if (tiled == grid_.components.end())
    throw Error(Code::invalid, "it is sent in tiles, but its domain has no 'ntiles'");
  for (const Storage& tile : (*tiled)->tiles) {
    std::vector<Indices> positions;
    Indices sizes;
    for (const Component* each : grid_.components) {
      positions.push_back((each == *tiled ? tile : each->storage).positions);
      sizes.push_back((each == *tiled ? tile : each->storage).size());
    }
    tiles_.push_back({combine(positions, sizes)});
  }
  joined_.assign(grid_.count, std::nan(""));
  joined_cells_ =
      grid_.mask ? client::Sampler(masked({{0, 1, grid_.count}}, *grid_.mask)) : client::Sampler(grid_.count);
}

void SentField::put_tile(const ModelArray<const std::byte>& array, std::int64_t tile) {
  if (tiles_.empty()) plan_tiles();
  if (tile < 0 || tile >= std::ssize(tiles_))
    throw Error(Code::invalid, "there is no tile ", tile, "; the tiles count from 0 to ", tiles_.size() - 1);
  grid_.check_shape(array.shape, tile);
  if (sent_step_ == clock_.step || std::exchange(tiles_[tile].has_come, true)) return;
  const Conversion widen = float_conversion(array.type, Type::f64);
  double* next = joined_.data();
  for (const auto& [offset, step, count] : tiles_[tile].positions) {
    if (offset != no_index) {
      widen(array.data + offset * widen.from_bytes(), step, count, reinterpret_cast<std::byte*>(next));
      missing_.replace_with_nan({next, static_cast<std::size_t>(count)}, array.type);
    }
    next += count;
  }
  if (++tiles_come_ < tiles_.size()) return;
  sent_step_ = clock_.step;
  take(0, {std::as_bytes(std::span(joined_)).data(), Type::f64, &joined_cells_,
           &client::MissingCells::computed()});
}

void SentField::end_step() {
  const std::size_t count = std::exchange(tiles_come_, 0);
  for (Tile& tile : tiles_) tile.has_come = false;
  if (count > 0 && sent_step_ != clock_.step)
    throw Error(Code::out_of_order, place_, ": only ", count, " of its ", tiles_.size(),
                " tiles were sent in step ", clock_.step);
}

void ReceivedField::take(std::size_t /*input*/, const Sample& sample) {
  if (sample.failure != nullptr) throw Error(*sample.failure);
  values_.resize(grid_.count);
  client::ValueReader(sample).read(values_);
  if (default_value_)
    std::ranges::replace_if(values_, [](double value) { return std::isnan(value); }, *default_value_);
  step_ = clock_.step;
}

void ReceivedField::get(const ModelArray<std::byte>& array) const {
  grid_.check_shape(array.shape);
  const Conversion narrow = float_conversion(Type::f64, array.type);
  const std::byte* next = std::as_bytes(std::span(values_)).data();
  for (const auto& [offset, step, count] : grid_.storage.stretches()) {
    if (offset != no_index) narrow(next, 1, count, array.data + offset * narrow.to_bytes());
    next += count * narrow.from_bytes();
  }
}

}  // namespace sluice::internal::xios
