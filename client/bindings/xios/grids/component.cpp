#include "client/bindings/xios/grids/component.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sluice::internal::xios {
namespace {

std::int64_t product(const Indices& lengths) {
  return std::accumulate(lengths.begin(), lengths.end(), std::int64_t{1}, std::multiplies());
}

Storage storage_of_axis(const Element& element, std::int64_t count) {
  const Array* index = element.array("data_index");
  const std::int64_t size =
      index != nullptr ? std::ssize(index->numbers) : integer_within(element, "data_n", count, 0);
  const std::int64_t begin = element.integer("data_begin").value_or(0);
  const Array* mask = array_of_size(element, "mask", count);
  Storage storage{{size}, Indices(count, no_index)};
  for (std::int64_t position = 0; position < size; ++position) {
    const std::int64_t cell = begin + (index != nullptr ? std::llround(index->numbers[position]) : position);
    if (cell >= 0 && cell < count && (mask == nullptr || mask->numbers[cell] != 0))
      storage.positions[cell] = position;
  }
  return storage;
}

}  // namespace

std::int64_t Storage::size() const { return product(shape); }
std::int64_t Component::total() const { return product(lengths); }

std::optional<Hyperslab> Component::box() const {
  if (cells.empty()) return Hyperslab{Indices(lengths.size()), Indices(lengths.size())};
  if (lengths.empty()) return Hyperslab{};
  const std::int64_t row = lengths.back();
  const std::int64_t width = cells.back() % row - cells.front() % row + 1;
  if (width < 1 || count() % width != 0) return std::nullopt;
  for (std::int64_t at = 0; at < count(); ++at) {
    if (cells[at] != cells.front() + at / width * row + at % width) return std::nullopt;
  }
  if (lengths.size() == 1) return Hyperslab{{cells.front()}, {width}};
  return Hyperslab{{cells.front() / row, cells.front() % row}, {count() / width, width}};
}

void Component::finish(const Peers& peers) {
  if (storage.shape.empty()) storage.shape = {count()};
  if (storage.positions.empty()) storage.positions = consecutive(0, count());
  is_distributed = peers.any(count() != total() || cells != consecutive(0, count()));
  has_masked = peers.any(std::ranges::count(storage.positions, no_index) > 0);
}

Indices consecutive(std::int64_t first, std::int64_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

std::vector<double> whole_axis(const Peers& peers, std::int64_t length, const Indices& indices,
                               const CellValues& own) {
  const std::int64_t width = own.width;
  if (width == 0) return {};
  if (peers.all(indices == consecutive(0, length))) return own.values;
  std::vector<double> entries;
  std::vector<bool> is_listed(length);
  for (std::int64_t at = 0; at < std::ssize(indices); ++at) {
    if (is_listed[indices[at]]) continue;
    is_listed[indices[at]] = true;
    entries.push_back(static_cast<double>(indices[at]));
    entries.insert(entries.end(), &own.values[at * width], &own.values[at * width] + width);
  }
  entries = peers.concatenate(entries);
  std::vector<double> whole(length * width, std::nan(""));
  for (std::size_t at = 0; at < entries.size(); at += width + 1)
    std::copy_n(&entries[at + 1], width, &whole[std::llround(entries[at]) * width]);
  return whole;
}

std::int64_t integer_within(const Element& element, std::string_view name,
                            std::optional<std::int64_t> otherwise, std::int64_t least, std::int64_t most) {
  const std::int64_t value =
      otherwise ? element.integer(name).value_or(*otherwise) : std::llround(element.required<double>(name));
  if (value < least || value > most)
    throw element.error(quote(name), " is ", value, ", and must be from ", least, " to ", most);
  return value;
}

const Array* array_of_size(const Element& element, std::string_view name, std::int64_t size) {
  const Array* array = element.array(name);
  if (array != nullptr && product(array->shape) != size)
    throw element.error(quote(name), " has ", product(array->shape), " elements, and must have ", size);
  return array;
}

const Element* transforming_element(const Element& element) {
  for (const Element* each : element.reference_chain()) {
    if (!each->children().empty()) return each;
  }
  return nullptr;
}

Component make_scalar(const Element& element, const Peers& peers) {
  Component scalar{.element = &element, .cells = {0}};
  if (const auto value = element.number("value")) scalar.coordinates[0] = {*value};
  if (const Array* bounds = array_of_size(element, "bounds", 2)) scalar.bounds[0] = bounds->numbers;
  if (const auto label = element.text("label")) scalar.labels = {*label};
  scalar.finish(peers);
  return scalar;
}

Indices cells_of_axis(const Element& element) {
  const std::int64_t length = integer_within(element, "n_glo", std::nullopt, 1);
  const Array* index = element.array("index");
  if (index == nullptr) {
    const std::int64_t begin = integer_within(element, "begin", 0, 0, length);
    return consecutive(begin, integer_within(element, "n", length - begin, 0, length - begin));
  }
  Indices cells(index->numbers.begin(), index->numbers.end());
  if (std::ranges::any_of(cells, [&](std::int64_t each) { return each < 0 || each >= length; }))
    throw element.error("a value of 'index' is not from 0 to ", length - 1);
  return cells;
}

Component make_axis(const Element& element, const Peers& peers) {
  const std::int64_t length = integer_within(element, "n_glo", std::nullopt, 1);
  Component axis{&element, Component::Form::axis, {length}, cells_of_axis(element)};
  axis.storage = storage_of_axis(element, axis.count());
  axis.finish(peers);
  const auto whole = [&](std::string_view name, std::int64_t width) {
    const Array* own = array_of_size(element, name, width * axis.count());
    if (peers.any(own != nullptr) && own == nullptr && axis.count() > 0)
      throw element.error("only some ranks give its ", quote(name));
    return whole_axis(
        peers, length, axis.cells,
        {peers.any(own != nullptr) ? width : 0, own != nullptr ? own->numbers : std::vector<double>{}});
  };
  axis.coordinates[0] = whole("value", 1);
  axis.bounds[0] = whole("bounds", 2);
  if (element.has("label") && axis.is_distributed)
    throw element.error("Sluice supports 'label' only on an axis that every rank has whole");
  if (const Array* labels = array_of_size(element, "label", length)) axis.labels = labels->texts;
  return axis;
}

}  // namespace sluice::internal::xios
