#include "client/streams/input/axis_check.hpp"

#include <algorithm>

#include "client/streams/derive/field_coordinates.hpp"
#include "client/streams/input/unit_spelling.hpp"

namespace sluice::internal::client {
namespace {

std::optional<double> factor_between(const Variable& from, const Variable& to) {
  if ((is_latitude(from) && is_latitude(to)) || (is_longitude(from) && is_longitude(to)))
    return degrees_per_unit(from.attributes) / degrees_per_unit(to.attributes);
  const auto factor = unit_factor(text_of(from.attributes, "units"), text_of(to.attributes, "units"));
  const std::string one = lowercase(text_of(from.attributes, "positive"));
  const std::string other = lowercase(text_of(to.attributes, "positive"));
  return factor && !one.empty() && !other.empty() && one != other ? -*factor : factor;
}

}  // namespace

void AxisCheck::add(std::span<const Dimension> ours, std::span<const Dimension> theirs) {
  for (std::size_t d = 0; d < ours.size(); ++d) {
    const Field* own = find_field(model_.fields, ours[d].name);
    const Variable* other = files_.header().find(theirs[d].name);
    if (own == nullptr || other == nullptr || !is_short_axis(own->variable()) || !is_short_axis(*other))
      continue;
    if (const auto factor = factor_between(*other, own->variable()))
      unchecked_.push_back({own, other, *factor});
  }
}

bool AxisCheck::needs(const Field& field) const {
  return std::ranges::count(unchecked_, &field, &Axis::ours) > 0;
}

void AxisCheck::run() {
  for (auto axis = unchecked_.begin(); axis != unchecked_.end();) {
    if (model_.peers.any(!axis->ours->has_been_put())) {
      ++axis;
      continue;
    }
    compare(*axis);
    axis = unchecked_.erase(axis);
  }
}

void AxisCheck::compare(const Axis& axis) const {
  const Range all{0, model_.peers.rank() == 0 ? axis.theirs->dimensions[0].length : 0};
  const std::vector<double> ours = kept_rows(model_.peers, *axis.ours, all);
  model_.peers.together([&] {
    std::vector<double> theirs = files_.read_rows(*axis.theirs, all);
    for (double& value : theirs) value *= axis.factor;
    const auto at = first_difference(axis.ours->variable(), ours, theirs);
    if (!at) return;
    throw Error(
        Code::mismatch, "the field's coordinate ", quote(axis.ours->variable().name), " has ", ours[*at],
        " where ", quote(axis.theirs->name), " in ", quote(files_.first_path()), " has ", theirs[*at],
        ". Sluice reads this dimension index by index, so both need the same values in the same order");
  });
}

}  // namespace sluice::internal::client
