#include "fusion/candidate.hpp"

#include <algorithm>
#include <limits>

#include "fusion/lower_rows.hpp"

namespace lanefuse::fusion {

namespace {

templates::FusedKernel lower_scan(const Problem& problem, const Partition& partition, int group,
                                  Locate locate) {
  const Member member{group, *partition.groups[group].scanned_rows};
  const auto is_read = [&](int number) { return partition.group_of[number] < group; };
  const auto is_needed = [](int) { return true; };
  const RowRequest request{{&member, 1}, is_read, is_needed, std::numeric_limits<int>::max()};
  return std::get<templates::FusedKernel>(lower_rows(problem.graph, partition, request, locate));
}

Unit lower_unit(const Problem& problem, Partition& partition, int number) {
  const Group& group = partition.groups[number];
  Unit unit{.groups = {number}};
  const auto locate = [&](int node, int result) {
    Residence home = problem.locate(node, result);
    const int producer = partition.group_of[node];
    if (producer < number) unit.reads.push_back(node);
    if (producer >= 0) partition.stored[node] = true;
    return home;
  };
  if (group.product >= 0) {
    unit.product = problem.products.task(group.product, locate);
  } else if (group.scanned_rows) {
    unit.kernel = lower_scan(problem, partition, number, locate);
  } else {
    unit.kernel = lower(problem.graph, partition, number, locate);
  }
  std::ranges::sort(unit.reads);
  unit.reads.erase(std::ranges::unique(unit.reads).begin(), unit.reads.end());
  if (!unit.kernel.main.empty()) unit.cost = estimate(unit.kernel, problem.traits);
  return unit;
}

}  // namespace

double Candidate::seconds() const {
  double sum = 0;
  for (const Unit& unit : units) sum += unit.cost.seconds;
  return sum;
}

Candidate make_candidate(const Problem& problem, const std::vector<bool>& must_store) {
  Candidate candidate{search(problem.graph, must_store, problem.options)};
  candidate.units.resize(candidate.partition.groups.size());
  // Last to first, since a reduction is only stored if a later kernel turns out to read it.
  for (int group = static_cast<int>(candidate.units.size()) - 1; group >= 0; --group) {
    candidate.units[group] = lower_unit(problem, candidate.partition, group);
  }
  if (problem.options.fusion) merge_rows(problem, must_store, candidate);
  return candidate;
}

}  // namespace lanefuse::fusion
