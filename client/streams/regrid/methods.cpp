#include "client/streams/regrid/methods.hpp"

#include <array>
#include <optional>

namespace sluice::internal::client {

std::vector<std::int64_t> known_cells(const Grid& grid) {
  std::vector<std::int64_t> cells;
  for (std::int64_t cell = grid.own_cells().first; cell < grid.own_cells().end(); ++cell) {
    if (grid.centre(cell).is_known()) cells.push_back(cell);
  }
  return cells;
}

Weights compute_weights(const Peers& peers, RegridMethod method, const Grid& source, const Grid& target,
                        std::int64_t memory_bytes) {
  const Search search(peers, source, target, memory_bytes);
  constexpr auto conservative = +[](const RegridProblem& problem) { return conservative_weights(problem); };
  constexpr std::array methods{conservative, bilinear_weights, nearest_weights};
  std::vector<Contribution> own =
      methods.at(static_cast<std::size_t>(method))({peers, source, target, search});
  if (!peers.any(!own.empty()))
    throw Error(Code::range,
                "no target cell lies on the source's grid; check the coordinates and their units");
  std::optional<Weights> weights;
  peers.together([&] { weights.emplace(target.own_cells(), std::move(own)); });
  return std::move(weights).value();
}

}  // namespace sluice::internal::client
