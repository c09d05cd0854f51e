// Each unit in turn starts a cluster of all the nearby units that have as many rows and could run
// with it. Lowering the cluster is the test of whether it works row by row; a member that fails is
// dropped, and the rest are tried again.

#include <algorithm>
#include <numeric>

#include "fusion/candidate.hpp"
#include "fusion/lower_rows.hpp"
#include "fusion/row_axes.hpp"

namespace lanefuse::fusion {

using namespace graph;
using templates::FusedKernel;

namespace {

/// These two keep planning linear: how far a cluster looks ahead, and how often it is lowered.
constexpr int window = 48;
constexpr int max_attempts = 5;
constexpr std::size_t usual_members = 6;

struct Cluster {
  std::vector<Member> members;
  FusedKernel kernel;
  templates::Cost cost;
  double gain = 0;
};

bool has_tests(const FusedKernel& kernel) {
  return std::ranges::count(kernel.main, Step::Kind::Within, &Step::kind) > 0;
}

/// Until the end, a unit is known by the number of its first group.
class RowMerger {
 public:
  RowMerger(const Problem& problem, const std::vector<bool>& must_store, Candidate& candidate)
      : problem_(problem),
        must_store_(must_store),
        partition_(candidate.partition),
        units_(candidate.units),
        order_(units_.size()),
        unit_of_group_(units_.size()),
        is_merged_(units_.size()),
        readers_(problem.graph.size()),
        slots_(units_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    unit_of_group_ = order_;
    for (const int unit : order_) {
      for (const int node : units_[unit].reads) readers_[node].push_back(unit);
      for (const Step& step : units_[unit].kernel.main) {
        if (step.kind == Step::Kind::Load) slots_[unit].push_back(step.source);
      }
    }
  }

  void run() {
    for (std::size_t place = 0; place < order_.size();) {
      const int seed = order_[place];
      Cluster best;
      if (!is_merged_[seed]) {
        for (const AxisSet rows : rows_to_start(partition_.groups[seed], units_[seed].kernel)) {
          if (Cluster cluster = grow(place, rows); cluster.gain > best.gain)
            best = std::move(cluster);
        }
      }
      // Accepting a cluster may bring an earlier unit to this place.
      if (best.members.empty()) {
        ++place;
      } else {
        accept(place, std::move(best));
      }
    }
    std::vector<Unit> ordered;
    ordered.reserve(order_.size());
    for (const int unit : order_) ordered.push_back(std::move(units_[unit]));
    units_ = std::move(ordered);
  }

 private:
  /// By unit: how many of its choices of rows have failed.
  using Failures = std::map<int, std::size_t>;

  static bool has(const std::vector<Member>& members, int unit) {
    return std::ranges::find(members, unit, &Member::group) != members.end();
  }

  /// Whether `unit` takes from memory a node, or follows a piece, of which `test(unit, node)`
  /// holds.
  bool depends(int unit, FunctionRef<bool(int, int)> test) const {
    const auto& piece = partition_.groups[unit].piece;
    if (piece && piece->input > 0 && test(unit - 1, piece->node)) return true;
    return std::ranges::any_of(units_[unit].reads, [&](int node) {
      const int group = partition_.group_of[node];
      return group >= 0 && unit_of_group_[group] != unit && test(unit_of_group_[group], node);
    });
  }

  /// A total over the rows is finished only when the kernel is.
  [[nodiscard]] bool spans_rows(const Member& member, int node) const {
    const Group& group = partition_.groups[member.group];
    return (group.reduced & member.rows).any() && std::ranges::count(group.stores, node) == 0;
  }

  [[nodiscard]] bool are_related(int earlier, int later) const {
    return depends(later, [&](int unit, int) { return unit == earlier; }) ||
           std::ranges::find_first_of(slots_[earlier], slots_[later]) != slots_[earlier].end();
  }

  [[nodiscard]] std::vector<Member> related_to_first(const std::vector<Member>& members) const {
    std::vector<std::size_t> reached = {0};
    std::vector<bool> is_reached(members.size());
    is_reached[0] = true;
    for (std::size_t next = 0; next < reached.size(); ++next) {
      for (std::size_t other = 1; other < members.size(); ++other) {
        const auto [earlier, later] = std::minmax(reached[next], other);
        if (is_reached[other] || !are_related(members[earlier].group, members[later].group))
          continue;
        is_reached[other] = true;
        reached.push_back(other);
      }
    }
    std::vector<Member> related;
    for (std::size_t k = 0; k < members.size(); ++k) {
      if (is_reached[k]) related.push_back(members[k]);
    }
    return related;
  }

  [[nodiscard]] std::vector<Member> gather(std::size_t place, AxisSet rows,
                                           const Failures& failures, std::size_t most) const {
    const int seed = order_[place];
    const std::int64_t count = row_count(partition_.groups[seed], rows);
    std::vector<Member> members = {{seed, rows}};
    std::vector<int> waiting;
    std::int64_t steps = std::ssize(units_[seed].kernel.main);
    const std::size_t end = std::min(order_.size(), place + window);
    for (std::size_t at = place + 1; at < end && members.size() < most; ++at) {
      const int unit = order_[at];
      bool uses_member = false;
      const bool must_wait = depends(unit, [&](int producer, int node) {
        const auto member = std::ranges::find(members, producer, &Member::group);
        if (member == members.end()) return std::ranges::count(waiting, producer) > 0;
        uses_member = true;
        return spans_rows(*member, node);
      });
      const std::vector<AxisSet> choices =
          must_wait || is_merged_[unit] ? std::vector<AxisSet>()
                                        : rows_to_join(partition_.groups[unit], units_[unit].kernel,
                                                       partition_.groups[seed], count);
      const std::size_t choice = failures.contains(unit) ? failures.at(unit) : 0;
      const std::int64_t own_steps = std::ssize(units_[unit].kernel.main);
      // The tests for the parts of a long concatenation count here, but a Row kernel has none.
      const int room =
          problem_.options.size_limit * (problem_.options.fuses_long_concats ? 8 : 1) / 2;
      if (choice < choices.size() && steps + own_steps <= room) {
        members.push_back({unit, choices[choice]});
        steps += own_steps;
      } else if (must_wait || uses_member) {
        waiting.push_back(unit);
      }
    }
    return related_to_first(members);
  }

  [[nodiscard]] std::variant<FusedKernel, Refusal> lower(const std::vector<Member>& members,
                                                         const Cuts* cuts) const {
    const auto is_member = [&](int unit) { return has(members, unit); };
    const auto is_read = [&](int node) { return std::ranges::any_of(readers_[node], is_member); };
    const auto is_needed = [&](int node) {
      return must_store_[node] || !std::ranges::all_of(readers_[node], is_member);
    };
    return lower_rows(problem_.graph, partition_,
                      {members, is_read, is_needed, 2 * problem_.options.size_limit, cuts},
                      problem_.locate);
  }

  /// Of the concatenations that the members compute.
  [[nodiscard]] Cuts cuts_within(const std::vector<Member>& members) const {
    const auto is_member = [&](int unit) { return has(members, unit); };
    std::vector<int> pending;
    for (const Member& member : members) {
      const Group& group = partition_.groups[member.group];
      for (const auto* nodes : {&group.stores, &group.reductions, &group.epilogue_stores})
        pending.insert(pending.end(), nodes->begin(), nodes->end());
    }
    Cuts cuts;
    std::set<int> seen;
    while (!pending.empty()) {
      const int number = pending.back();
      pending.pop_back();
      const Node& node = problem_.graph[number].node();
      const bool is_loaded = !is_member(partition_.group_of[number]) &&
                             std::ranges::any_of(readers_[number], is_member);
      if (is_loaded || node.is_evaluated() || !seen.insert(number).second) continue;
      if (node.is<Concat>()) add_cuts(cuts, node);
      std::ranges::copy(problem_.graph[number].inputs, std::back_inserter(pending));
    }
    return cuts;
  }

  /// Testing for the parts of a concatenation computes each of them all along the row.
  void cut_if_cheaper(Cluster& cluster) const {
    if (!has_tests(cluster.kernel)) return;
    const Cuts cuts = cuts_within(cluster.members);
    if (cuts.empty()) return;
    auto lowered = lower(cluster.members, &cuts);
    FusedKernel* kernel = std::get_if<FusedKernel>(&lowered);
    if (kernel == nullptr) return;
    const templates::Cost cost = estimate(*kernel, problem_.traits);
    if (cost.seconds >= cluster.cost.seconds) return;
    cluster.kernel = std::move(*kernel);
    cluster.cost = cost;
  }

  /// A GPU keeps more items resident for the other templates, which the model does not see. Only
  /// thin axes, or rows that are folded from wide loads, make up for that.
  [[nodiscard]] bool suits_resident_rows(const Group& group) const {
    constexpr int wide_load = 4;
    const auto is_thin = [&](std::int64_t extent) {
      return extent <= problem_.traits.subgroup_size;
    };
    const Shape& domain = group.domain;
    return std::ranges::any_of(domain, is_thin) ||
           (!domain.empty() && group.reduced[domain.size() - 1] && domain.back() % wide_load == 0);
  }

  [[nodiscard]] bool is_only_for_cuts(const std::vector<Member>& members) const {
    return members.size() == 1 && !problem_.options.fuses_long_concats &&
           partition_.groups[members.front().group].reductions.empty();
  }

  /// The model makes too little of guarded loads: of many on a GPU, and of a core's gathers.
  [[nodiscard]] bool might_gain_by_cuts(const Member& member, bool waits_on_arithmetic) const {
    constexpr std::size_t many_parts = 4;
    const std::int64_t width = partition_.groups[member.group].domain.back();
    const Cuts cuts = cuts_within({member});
    if (!cuts.contains(width)) return false;
    return waits_on_arithmetic ||
           (problem_.traits.simd_cores ? width <= max_thin_extent
                                       : cuts.at(width).size() >= many_parts);
  }

  /// The other templates are as good for a lone group, unless they wait on arithmetic or test for
  /// parts.
  [[nodiscard]] bool might_gain_alone(const Member& member) const {
    if (problem_.options.fuses_long_concats) return true;
    const templates::Cost& cost = units_[member.group].cost;
    const double arithmetic = cost.operations / problem_.traits.operations_per_second;
    if (arithmetic <= 4 * problem_.traits.launch_seconds) return false;
    const bool waits =
        arithmetic > static_cast<double>(cost.bytes) / problem_.traits.bytes_per_second;
    const Group& group = partition_.groups[member.group];
    if (group.reductions.empty()) return might_gain_by_cuts(member, waits);
    return waits && (problem_.traits.simd_cores || suits_resident_rows(group));
  }

  Cluster grow(std::size_t place, AxisSet rows) {
    Failures failures;
    std::size_t most = max_members_;
    for (int attempt = 0; attempt < max_attempts; ++attempt) {
      std::vector<Member> members = gather(place, rows, failures, most);
      if (members.size() == 1 && !might_gain_alone(members.front())) break;
      auto lowered = lower(members, problem_.options.fuses_long_concats ? &problem_.cuts : nullptr);
      if (auto* refusal = std::get_if<Refusal>(&lowered)) {
        if (refusal->member == 0) break;
        const int unit = members[refusal->member].group;
        units_[unit].refusal = std::move(refusal->reason);
        ++failures[unit];
        if (refusal->is_full) most = refusal->member;
        continue;
      }
      Cluster cluster{std::move(members), std::get<FusedKernel>(std::move(lowered))};
      cluster.cost = estimate(cluster.kernel, problem_.traits);
      cut_if_cheaper(cluster);
      if (is_only_for_cuts(cluster.members) && has_tests(cluster.kernel)) break;
      cluster.gain = -cluster.cost.seconds;
      for (const Member& member : cluster.members)
        cluster.gain += units_[member.group].cost.seconds;
      // Between near equals, the one with fewer kernels also stores less.
      if (cluster.members.size() > 1) cluster.gain += problem_.traits.launch_seconds;
      if (cluster.gain > 0) {
        if (cluster.members.size() == max_members_) ++max_members_;
        return cluster;
      }
      if (cluster.members.size() == 1) break;
      units_[cluster.members.back().group].refusal = "it is modelled to be slower";
      most = cluster.members.size() * 2 / 3;
      // Long graphs repeat themselves, so the next cluster would most likely fail at this size too.
      if (most >= usual_members) max_members_ = most;
    }
    return {};
  }

  void accept(std::size_t place, Cluster cluster) {
    const int seed = order_[place];
    const auto is_member = [&](int unit) { return has(cluster.members, unit); };
    std::vector<int> before;
    std::vector<int> after;
    std::size_t end = place;
    for (std::size_t left = cluster.members.size(); left > 0; ++end) {
      const int unit = order_[end];
      const bool follows = depends(unit, [&](int producer, int) {
        return is_member(producer) || std::ranges::count(after, producer) > 0;
      });
      if (is_member(unit)) --left;
      if (!is_member(unit)) (follows ? after : before).push_back(unit);
    }
    before.push_back(seed);
    before.insert(before.end(), after.begin(), after.end());
    const auto first = order_.begin() + static_cast<std::ptrdiff_t>(place);
    order_.erase(std::ranges::copy(before, first).out,
                 order_.begin() + static_cast<std::ptrdiff_t>(end));

    Unit merged{
        .kernel = std::move(cluster.kernel), .refusal = units_[seed].refusal, .cost = cluster.cost};
    for (const Member& member : cluster.members) {
      merged.groups.push_back(member.group);
      std::ranges::copy(units_[member.group].reads, std::back_inserter(merged.reads));
      unit_of_group_[member.group] = seed;
    }
    forget_temporaries(merged);
    units_[seed] = std::move(merged);
    is_merged_[seed] = true;
  }

  /// What only passed from one member to another is no longer stored.
  void forget_temporaries(const Unit& merged) {
    std::vector<int> written;
    const auto note_stores = [&](const templates::Stage& stage) {
      for (const Step& step : stage) {
        if (step.kind == Step::Kind::Store) written.push_back(step.source);
      }
    };
    note_stores(merged.kernel.main);
    for (const FusedKernel& merge : merged.kernel.merges) note_stores(merge.epilogue);
    for (const int number : merged.groups) {
      const Group& group = partition_.groups[number];
      for (const std::vector<int>* nodes :
           {&group.stores, &group.reductions, &group.epilogue_stores}) {
        for (const int node : *nodes) {
          partition_.stored[node] = partition_.stored[node] &&
                                    std::ranges::count(written, problem_.locate(node, 0).slot) > 0;
        }
      }
    }
  }

  const Problem& problem_;
  const std::vector<bool>& must_store_;
  Partition& partition_;
  std::vector<Unit>& units_;
  std::size_t max_members_ = 2 * usual_members;
  std::vector<int> order_;
  std::vector<int> unit_of_group_;
  std::vector<bool> is_merged_;
  /// By node: the groups whose own kernels would read it.
  std::vector<std::vector<int>> readers_;
  /// By group: the slots that its own kernel would load from.
  std::vector<std::vector<int>> slots_;
};

}  // namespace

void merge_rows(const Problem& problem, const std::vector<bool>& must_store, Candidate& candidate) {
  RowMerger(problem, must_store, candidate).run();
}

}  // namespace lanefuse::fusion
