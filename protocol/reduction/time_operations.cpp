#include "protocol/reduction/time_operations.hpp"

#include <array>

#include "protocol/base/units.hpp"
#include "protocol/reduction/extreme.hpp"
#include "protocol/reduction/variance.hpp"
#include "protocol/reduction/weighted_sum.hpp"
#include "protocol/text/text.hpp"

namespace sluice::internal {
namespace {

template <class Kind>
std::unique_ptr<Accumulator> make(std::int64_t cells) {
  return std::make_unique<Kind>(cells);
}

using enum TimeOperation::Result;

/// To add an operation, write its Accumulator in a new header, and add a row here.
constexpr auto operations = std::to_array<TimeOperation>({
    {"instant", "point", "point", one_of_them, nullptr},
    {"mean", "average", "mean", between_them, make<Mean>},
    {"min", "minimum", "minimum", one_of_them, make<Minimum>},
    {"max", "maximum", "maximum", one_of_them, make<Maximum>},
    {"sum", "accumulate", "sum", in_their_units, make<Sum>},
    {"variance", "var", "variance", in_squared_units, make<Variance>},
    {"std", "standard_deviation", "standard_deviation", in_their_units, make<StandardDeviation>},
});

}  // namespace

std::span<const TimeOperation> time_operations() { return operations; }

const TimeOperation& definition_of(Operation operation) {
  return operations.at(static_cast<std::size_t>(operation));
}

bool is_valid(Operation operation) { return static_cast<std::size_t>(operation) < operations.size(); }

Operation parse_operation(std::string_view text) {
  std::vector<std::string> names;
  for (const TimeOperation& each : operations) {
    if (each.alias == lowercase(trim(text))) return static_cast<Operation>(names.size());
    names.emplace_back(each.name);
  }
  return static_cast<Operation>(parse_choice(text, names));
}

std::string name_of(Operation operation) { return std::string(definition_of(operation).name); }

}  // namespace sluice::internal
