#include "devices/vc4/host/sharing.hpp"

#include <algorithm>
#include <limits>

#include "devices/vc4/isa/instruction.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::vc4 {

namespace {

/// About what starting a group costs, in the time of items.
constexpr std::int64_t group_overhead = 4 * lane_count;
constexpr std::int64_t most_counted = std::numeric_limits<std::int32_t>::max();

/// The length of a group with which the busiest QPU finishes first.
std::int64_t best_piece(std::int64_t length, std::int64_t rows, int qpus) {
  const auto piece_of = [&](int pieces) { return round_up(ceil_div(length, pieces), lane_count); };
  const auto cost = [&](std::int64_t piece) {
    return ceil_div(rows * ceil_div(length, piece), qpus) * (piece + group_overhead);
  };
  std::int64_t best = piece_of(1);
  for (int pieces = 2; pieces <= qpus; ++pieces) {
    if (cost(piece_of(pieces)) < cost(best)) best = piece_of(pieces);
  }
  return best;
}

void require_countable(std::int64_t count, std::string_view what) {
  if (count > most_counted)
    fail<InvalidArgument>("it has 2^31 {} or more, which a QPU cannot count", what);
}

}  // namespace

Sharing::Sharing(const backend::Grid& grid, const Binary& binary)
    : grid_(grid), qpus_(std::min(qpu_count, vpm_rows / std::max(binary.vpm_rows, 1))) {
  for (int d = 0; d < 3; ++d)
    require_countable(grid.offset[d] + grid.global[d] - 1, "ids in a dimension");
  if (binary.takes_rows) {
    const std::int64_t rows = grid.global[1] * grid.global[2];
    require_countable(rows, "rows");
    grid_.local = {best_piece(grid.global[0], rows, qpus_), 1, 1};
  }
  for (int d = 0; d < 3; ++d) {
    groups_ *= group_count(d);
    require_countable(groups_, "groups");
  }
  qpus_ = static_cast<int>(std::min<std::int64_t>(qpus_, groups_));
}

std::int64_t Sharing::group_count(int dimension) const {
  return ceil_div(grid_.global[dimension], grid_.local[dimension]);
}

std::int64_t Sharing::first_group(int qpu, int dimension) const {
  std::int64_t number = start_of(qpu);
  for (int d = 0; d < dimension; ++d) number /= group_count(d);
  return number % group_count(dimension);
}

}  // namespace lanefuse::vc4
