#pragma once

#include "client/streams/parallel/array_index.hpp"
#include "config/xios/definitions.hpp"

namespace sluice::internal::xios {

using client::no_index;
using client::Peers;
using client::Stretch;
using Indices = std::vector<std::int64_t>;

/// So many values for each of a rank's cells. The width is 0 if there are none, and is the same on all ranks.
struct CellValues {
  std::int64_t width = 0;
  std::vector<double> values{};
};

/// Where a rank's cells lie in one of the model's arrays.
struct Storage {
  Indices shape{};      ///< Fastest first.
  Indices positions{};  ///< For each cell. It is `no_index` for one that is masked, or is not in the array.

  [[nodiscard]] std::int64_t size() const;
};

/// One domain, axis or scalar of a grid, as this rank has it.
struct Component {
  enum class Form : std::uint8_t { scalar, axis, rectilinear, curvilinear, unstructured };

  const Element* element = nullptr;
  Form form = Form::scalar;
  Indices lengths{};  ///< Of the whole, slowest first.
  Indices cells{};    ///< The flat index in the whole of each of this rank's cells.
  Storage storage{};
  std::vector<Storage> tiles{};
  bool is_distributed = false;  ///< Some rank does not have all cells in their order.
  bool has_masked = false;      ///< On some rank.

  /// For an axis or a rectilinear domain: the values along each dimension, and two bounds for each. Every
  /// rank has them whole. They are empty if they are unknown.
  std::array<std::vector<double>, 2> coordinates{};
  std::array<std::vector<double>, 2> bounds{};
  std::vector<std::string> labels{};
  /// For a domain. A rectilinear one has its centres in `coordinates` instead.
  CellValues latitudes{};
  CellValues longitudes{};
  CellValues latitude_corners{};
  CellValues longitude_corners{};
  CellValues areas{};

  [[nodiscard]] bool is_domain() const { return form >= Form::rectilinear; }
  [[nodiscard]] std::int64_t count() const { return std::ssize(cells); }
  [[nodiscard]] std::int64_t total() const;
  /// The block that this rank's cells fill in order, if they do.
  [[nodiscard]] std::optional<Hyperslab> box() const;
  /// Collective. Call it once the cells are known. Without a storage, the array is just the cells.
  void finish(const Peers& peers);
};

inline constexpr std::array cell_value_members{&Component::latitudes, &Component::longitudes,
                                               &Component::latitude_corners, &Component::longitude_corners,
                                               &Component::areas};

Indices consecutive(std::int64_t first, std::int64_t count);
/// Collective. Makes a whole axis of the values that the ranks have at these indices. The rest is NaN.
std::vector<double> whole_axis(const Peers& peers, std::int64_t length, const Indices& indices,
                               const CellValues& own);
/// An integer attribute that must lie in a range.
std::int64_t integer_within(const Element& element, std::string_view name,
                            std::optional<std::int64_t> otherwise, std::int64_t least,
                            std::int64_t most = std::numeric_limits<std::int32_t>::max());
/// An array attribute that must have so many elements. It is null if it has no value.
const Array* array_of_size(const Element& element, std::string_view name, std::int64_t size);
/// The element in a chain of references whose transformations apply, or null.
const Element* transforming_element(const Element& element);

/// The indices that this rank has of an axis.
Indices cells_of_axis(const Element& element);
/// Collective. These make a component from its attributes alone, without its transformations.
Component make_scalar(const Element& element, const Peers& peers);
Component make_axis(const Element& element, const Peers& peers);

}  // namespace sluice::internal::xios
