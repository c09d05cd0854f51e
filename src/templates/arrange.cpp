#include "templates/arrange.hpp"

#include <algorithm>
#include <limits>

namespace lanefuse::templates {

namespace {

/// Below this extent a tile would be mostly empty, and caches cope with the strides anyway.
constexpr std::int64_t min_tiled_extent = 16;

/// Dimension k becomes the old `order[k]`; -1 makes a new one of extent 1.
void select_dimensions(FusedKernel& kernel, const std::vector<int>& order, int kept_rank) {
  std::vector<Dimension> dimensions;
  dimensions.reserve(order.size());
  for (const int old : order) {
    dimensions.push_back({.extent = old < 0 ? 1 : kernel.dimensions[old].extent,
                          .reduced = std::ssize(dimensions) >= kept_rank});
  }
  kernel.dimensions = std::move(dimensions);
  graph::Strides strides;
  kernel.for_each_form([&](Form& form) {
    strides.clear();
    for (const int old : order) strides.push_back(old < 0 ? 0 : form.strides[old]);
    form.strides = strides;
  });
}

/// For each dimension, how far a step along it moves the access that matters most: a store, since
/// scattered writes cost most, else the largest load.
std::vector<std::int64_t> memory_distances(const FusedKernel& kernel, Outermost outermost) {
  constexpr std::int64_t far = std::numeric_limits<std::int64_t>::max();
  std::vector<std::int64_t> distances(kernel.rank(), far);
  std::int64_t most = 0;
  for (const Step& step : kernel.main) {
    if (!step.is_access()) continue;
    const std::int64_t weight =
        step.kind == Step::Kind::Store ? far : kernel.footprint(kernel.main, step);
    if (weight <= most) continue;
    most = weight;
    for (int d = 0; d < kernel.rank(); ++d) {
      distances[d] = step.form.strides[d] == 0 ? far : std::abs(step.form.strides[d]);
    }
  }
  // The elements of a vector lie together in the bins, even if no access moves along them.
  for (const Step& step : kernel.main) {
    for (int d = 0; step.kind == Step::Kind::Bin && d < kernel.rank(); ++d) {
      const std::int64_t stride = step.form.strides[d];
      if (distances[d] == far && stride != 0 && stride < step.divisor) distances[d] = 0;
      if (outermost == Outermost::SegmentsOfHistograms && stride >= step.divisor)
        distances[d] = far;
    }
  }
  return distances;
}

/// Merges each dimension into the next where every index moves as if they were one.
void collapse(FusedKernel& kernel, std::vector<int>& order) {
  for (std::size_t at = order.size(); at-- > 1;) {
    const int outer = order[at - 1];
    const int inner = order[at];
    std::int64_t& extent = kernel.dimensions[inner].extent;
    bool adjacent = true;
    kernel.for_each_form([&](const Form& form) {
      adjacent = adjacent && form.strides[outer] == form.strides[inner] * extent;
    });
    if (!adjacent) continue;
    extent *= kernel.dimensions[outer].extent;
    order.erase(order.begin() + static_cast<std::ptrdiff_t>(at) - 1);
  }
}

/// Finds loads that run along another dimension of `order` than its last, and moves that dimension
/// next to the last.
std::vector<int> pair_transposed(const FusedKernel& kernel, std::vector<int>& order) {
  const int inner = order.back();
  std::vector<int> loads;
  if (order.size() < 2 || kernel.dimensions[inner].extent < min_tiled_extent) return loads;
  for (auto across = order.begin(); across + 1 != order.end(); ++across) {
    if (kernel.dimensions[*across].extent < min_tiled_extent) continue;
    for (int at = 0; at < std::ssize(kernel.main); ++at) {
      const Step& step = kernel.main[at];
      if (step.is_direct_load() && std::abs(step.form.strides[*across]) == 1 &&
          std::abs(step.form.strides[inner]) >= min_tiled_extent) {
        loads.push_back(at);
      }
    }
    if (!loads.empty()) {
      std::rotate(across, across + 1, order.end() - 1);
      break;
    }
  }
  return loads;
}

}  // namespace

Arrangement arrange(FusedKernel& kernel, Outermost outermost) {
  std::vector<int> kept;
  std::vector<int> reduced;
  for (int d = 0; d < kernel.rank(); ++d) {
    const Dimension& dimension = kernel.dimensions[d];
    if (dimension.extent != 1) (dimension.reduced ? reduced : kept).push_back(d);
  }
  const bool reduces = !kernel.reductions.empty();
  const std::vector<std::int64_t> distances = memory_distances(kernel, outermost);
  const auto farther = [&](int a, int b) { return distances[a] > distances[b]; };
  const auto outer_first = [&](int d) { return std::pair(-distances[d], d); };
  std::ranges::sort(kept, {}, outer_first);
  if (kernel.is_order_free()) std::ranges::sort(reduced, {}, outer_first);
  const bool inner_is_reduced =
      reduces && (kept.empty() || (!reduced.empty() && farther(kept.back(), reduced.back())));

  collapse(kernel, kept);
  collapse(kernel, reduced);
  if (kept.empty()) kept.push_back(-1);
  if (reduces && reduced.empty()) reduced.push_back(-1);

  Arrangement arrangement{.kept_rank = static_cast<int>(kept.size())};
  if (reduces ? inner_is_reduced && kernel.is_order_free() : kernel.histograms.empty()) {
    arrangement.transposed = pair_transposed(kernel, reduces ? reduced : kept);
  }
  kept.insert(kept.end(), reduced.begin(), reduced.end());
  select_dimensions(kernel, kept, arrangement.kept_rank);
  arrangement.inner = (inner_is_reduced ? kernel.rank() : arrangement.kept_rank) - 1;
  return arrangement;
}

}  // namespace lanefuse::templates
