#include "fusion/row_axes.hpp"

#include <algorithm>
#include <utility>

#include "fusion/lower_rows.hpp"

namespace lanefuse::fusion {

using namespace graph;
using templates::FusedKernel;
using templates::Step;

namespace {

/// Up to this size a whole array may be one row, which saves launches.
constexpr std::int64_t max_single_row = 1 << 14;

/// How the group's largest load moves along each axis.
Strides leading_strides(const Group& group, const FusedKernel& kernel) {
  Strides strides = row_major_strides(group.domain);
  if (kernel.rank() != rank_of(group.domain)) return strides;
  std::int64_t most = 0;
  for (const Step& step : kernel.main) {
    if (step.kind != Step::Kind::Load || !step.form.terms.empty()) continue;
    const std::int64_t bytes = kernel.footprint(kernel.main, step);
    if (bytes <= most) continue;
    most = bytes;
    std::ranges::transform(step.form.strides, strides.begin(), [](auto s) { return std::abs(s); });
  }
  return strides;
}

int outermost_axis(const Strides& strides) {
  return static_cast<int>(std::ranges::max_element(strides) - strides.begin());
}

/// `first`, and the axes after it that memory runs through before its innermost one.
AxisSet run_from(const Group& group, const Strides& strides, int first) {
  AxisSet rows = AxisSet().set(first);
  for (int axis = first + 1; axis + 1 < rank_of(group.domain); ++axis) {
    const auto is_further_in = [&](std::int64_t stride) {
      return stride != 0 && stride < strides[axis];
    };
    if (group.reduced[axis] != group.reduced[first] || std::ranges::none_of(strides, is_further_in))
      break;
    rows.set(axis);
  }
  return rows;
}

}  // namespace

std::int64_t row_count(const Group& group, AxisSet rows) {
  std::int64_t count = 1;
  for (int axis = 0; axis < rank_of(group.domain); ++axis)
    count *= rows[axis] ? group.domain[axis] : 1;
  return count;
}

std::vector<AxisSet> rows_to_start(const Group& group, const FusedKernel& kernel) {
  if (group.scanned_rows) return {*group.scanned_rows};
  if (group.is_closed() || !group.histograms.empty() || group.domain.empty()) return {};
  const bool reduces_all = std::cmp_equal(group.reduced.count(), group.domain.size());
  if (reduces_all && element_count(group.domain) <= max_single_row) return {AxisSet()};
  const Strides strides = leading_strides(group, kernel);
  std::vector<AxisSet> choices = {run_from(group, strides, outermost_axis(strides))};
  // A product of two small factors has rows either way.
  if (strides[0] == 0 && !group.reduced[0] && group.domain[0] > max_thin_extent)
    choices.push_back(run_from(group, strides, 0));
  // Planes that are stacked along a new last axis.
  const int last = rank_of(group.domain) - 1;
  if (last > 1 && group.reduced.none() && strides[last] == 0 &&
      group.domain[last] <= max_thin_extent)
    choices.emplace_back((1ULL << last) - 1);
  return choices;
}

std::vector<AxisSet> rows_to_join(const Group& group, const FusedKernel& kernel,
                                  const Group& first_member, std::int64_t count) {
  std::vector<AxisSet> choices;
  if (group.scanned_rows && row_count(group, *group.scanned_rows) == count)
    return {*group.scanned_rows};
  if (group.scanned_rows || group.is_closed() || !group.histograms.empty()) return choices;
  // The scan templates share out a row of any length.
  const bool follows_scan = first_member.scanned_rows && group.reductions.empty();
  if (count == 1 && (follows_scan || element_count(group.domain) <= max_single_row))
    choices.emplace_back();
  for (int first = 0; first < rank_of(group.domain); ++first) {
    AxisSet rows;
    for (int last = first;
         last < rank_of(group.domain) && group.reduced[last] == group.reduced[first]; ++last) {
      if (row_count(group, rows.set(last)) == count) choices.push_back(rows);
    }
  }
  if (count == 1 || choices.empty() || (choices.size() == 1 && count > max_thin_extent))
    return choices;
  const int outermost = outermost_axis(leading_strides(group, kernel));
  const auto likeliest =
      std::ranges::find_if(choices, [&](AxisSet rows) { return rows.test(outermost); });
  if (likeliest != choices.end()) std::iter_swap(choices.begin(), likeliest);
  // The columns of a side matrix are better left to be unrolled.
  if (count <= max_thin_extent) choices.resize(likeliest == choices.end() ? 0 : 1);
  return choices;
}

}  // namespace lanefuse::fusion
