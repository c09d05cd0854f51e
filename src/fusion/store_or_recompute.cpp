// A value that several kernels need, or that is broadcast, may be stored once or computed each
// time. The points where that could matter are found from the plan that recomputes everything.
// Those whose best case is no gain are pruned, and the rest are tried within a budget that keeps
// planning linear.

#include <algorithm>
#include <utility>

#include "fusion/candidate.hpp"

namespace lanefuse::fusion {

using namespace graph;
using templates::FusedKernel;
using templates::Step;

namespace {

/// The nodes of all the candidates that one plan may try, beyond the first.
constexpr int node_budget = 1200;
constexpr int max_trials = 16;
/// The model is too rough to be followed for less.
constexpr double least_gain = 0.1;
constexpr double least_gain_seconds = 1e-5;
/// For each node of the graph: a point must promise about a fifth of what it costs to try it.
constexpr double trial_share_seconds = 1e-6;

/// How a candidate computes a node.
struct Usage {
  double elements = 0;
  int kernels = 0;
  /// Of those kernels.
  double seconds = 0;
  const Unit* last_unit = nullptr;
};

void count_uses(const Topology& graph, const Unit& unit, std::vector<Usage>& usage) {
  const FusedKernel& kernel = unit.kernel;
  const std::vector<bool> per_row =
      kernel.by_rows ? varies_along(kernel.main, 0) : std::vector<bool>();
  // All the items of a team may repeat what lies between the passes, and each takes about 8
  // elements.
  std::int64_t team = 1;
  for (int d = 1; d < kernel.rank(); ++d)
    team = std::max(team, std::min<std::int64_t>(kernel.dimensions[d].extent / 8, 256));
  std::vector<int> sweeps;
  for (const Step& step : kernel.main) {
    double positions =
        static_cast<double>(kernel.positions(false)) * static_cast<double>(kernel.positions(true));
    if (kernel.by_rows) {
      const std::int64_t rows = per_row[sweeps.size()] ? kernel.dimensions.front().extent : 1;
      const int sweep = sweeps.emplace_back(sweep_of(step, sweeps));
      // One number a row is too little work to matter.
      const bool is_repeated =
          step.origin >= 0 && element_count(graph[step.origin].node().shape) > rows;
      positions = static_cast<double>(rows * (sweep != 0    ? kernel.dimensions[sweep].extent
                                              : is_repeated ? team
                                                            : 1));
    }
    if (step.origin < 0 || step.reducer) continue;
    Usage& own = usage[step.origin];
    own.elements += positions;
    if (std::exchange(own.last_unit, &unit) == &unit) continue;
    ++own.kernels;
    own.seconds += unit.cost.seconds;
  }
}

/// What it takes to compute all of a node once, at most: shared inputs count each time.
struct Effort {
  double operations_each = 0;
  double bytes_read = 0;
};

std::vector<Effort> efforts(const Topology& graph, const Partition& partition, int size_limit) {
  std::vector<Effort> efforts(graph.size());
  for (int number = 0; number < graph.size(); ++number) {
    const Node& node = graph[number].node();
    const auto* map = node.as<Map>();
    Effort& own = efforts[number] = {map != nullptr ? map->function->size : 0.0};
    for (const int input : graph[number].inputs) {
      const Node& source = graph[input].node();
      const bool in_memory =
          partition.stored[input] || source.is_evaluated() || source.is<Placeholder>();
      const Effort part =
          in_memory ? Effort{2, static_cast<double>(source.bytes())} : efforts[input];
      own.operations_each = std::min(own.operations_each + part.operations_each, 32.0 * size_limit);
      own.bytes_read = std::min(own.bytes_read + part.bytes_read,
                                1.0 * size_limit * static_cast<double>(node.bytes()));
    }
  }
  return efforts;
}

struct Point {
  int node = 0;
  /// The most that storing it could save, and the least that would be worth the memory and a
  /// kernel.
  double bound = 0;
  double margin = 0;
};

/// The nodes that storing might pay for, the most promising first.
std::vector<Point> interesting_points(const Problem& problem, const Candidate& candidate) {
  const Topology& graph = problem.graph;
  const backend::Traits& traits = problem.traits;
  std::vector<Usage> usage(graph.size());
  for (const Unit& unit : candidate.units) count_uses(graph, unit, usage);
  // A node that only feeds functions computed just as often is better stored through them.
  std::vector<bool> is_last_of_chain(graph.size());
  for (int number = 0; number < graph.size(); ++number) {
    const auto* map = graph[number].node().as<Map>();
    const bool can_stand_in = map != nullptr && !map->is_internal;
    for (const int input : graph[number].inputs) {
      if (!can_stand_in || usage[input].elements != usage[number].elements)
        is_last_of_chain[input] = true;
    }
  }

  const std::vector<Effort> effort =
      efforts(graph, candidate.partition, problem.options.size_limit);
  std::vector<Point> points;
  for (int number = 0; number < graph.size(); ++number) {
    const Node& node = graph[number].node();
    const Usage& use = usage[number];
    if (use.kernels == 0 || !is_last_of_chain[number] || candidate.partition.stored[number] ||
        node.as<Map>()->is_internal || node.bytes() > traits.memory_bytes / 4) {
      continue;
    }
    const double repeats = use.elements - static_cast<double>(element_count(node.shape));
    const double bytes = effort[number].bytes_read * (use.kernels - 1) -
                         static_cast<double>(node.bytes()) * use.kernels;
    const double gain = repeats * effort[number].operations_each / traits.operations_per_second +
                        bytes / traits.bytes_per_second;
    const double margin = std::max(least_gain_seconds, least_gain * use.seconds);
    if (repeats > 0 && gain > std::max(margin, trial_share_seconds * graph.size()))
      points.push_back({number, gain, margin});
  }
  std::ranges::sort(points, {},
                    [](const Point& point) { return std::pair(-point.bound, point.node); });
  return points;
}

Candidate store_what_pays(const Problem& problem, const std::vector<bool>& must_store,
                          Candidate best) {
  const std::vector<Point> points = interesting_points(problem, best);
  std::vector<bool> chosen = must_store;
  int trials = std::clamp(node_budget / problem.graph.size(), 1, max_trials);
  const auto try_flipping = [&](std::span<const Point> flips) {
    std::vector<bool> stores = chosen;
    double margin = 0;
    for (const Point& point : flips) {
      stores[point.node] = !stores[point.node];
      if (stores[point.node]) margin = std::max(margin, point.margin);
    }
    Candidate other = make_candidate(problem, stores);
    if (other.seconds() + margin >= best.seconds()) return false;
    best = std::move(other);
    chosen = std::move(stores);
    return true;
  };

  if (points.size() > 1 && trials-- > 0) try_flipping(points);
  // Flip one point at a time, until a whole round brings no gain.
  std::size_t unchanged = 0;
  for (std::size_t next = 0; unchanged < points.size() && trials-- > 0; ++next) {
    unchanged = try_flipping({&points[next % points.size()], 1}) ? 1 : unchanged + 1;
  }
  return best;
}

}  // namespace

Candidate best_candidate(const Problem& problem, const std::vector<bool>& must_store) {
  Candidate first = make_candidate(problem, must_store);
  if (!problem.options.fusion) return first;
  if (!problem.cuts.empty()) {
    Problem whole = problem;
    whole.options.fuses_long_concats = true;
    Candidate fused = make_candidate(whole, must_store);
    if (fused.seconds() < first.seconds())
      return store_what_pays(whole, must_store, std::move(fused));
  }
  return store_what_pays(problem, must_store, std::move(first));
}

}  // namespace lanefuse::fusion
