#pragma once

// Counting, binning and scattering, all composed from `reduce_by_index`.

#include <concepts>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include <lanefuse/array.hpp>
#include <lanefuse/histogram_options.hpp>

namespace lanefuse {

/// How often each of 0 to `bins - 1` occurs among the keys, as int64. Other keys are dropped. With
/// `batch_axes`, that many leading axes of the keys are kept.
LANEFUSE_API Array bincount(Input keys, Integer bins, const HistogramOptions& options = {});
/// Sums the weights instead, which broadcast to the keys. The type is that of `sum`.
LANEFUSE_API Array bincount(Input keys, Integer bins, Input weights,
                            const HistogramOptions& options = {});

/// Sums the slices of `values` that have the same id: values (n, d) and ids (n) give (segments, d).
/// The ids need not be sorted, and those outside 0 to `segments - 1` are dropped. The type is that
/// of `sum`.
LANEFUSE_API Array segment_sum(Input values, Input segment_ids, Integer segments,
                               const HistogramOptions& options = {});

/// A parameter that says how to cut an axis into bins. Each holds its lower edge, and the last its
/// upper edge too.
struct Bins {
  struct Range {
    Range(Scalar low, Scalar high) : low(low), high(high) {}

    Scalar low;
    Scalar high;
  };
  struct Equal {
    Integer count;
    std::optional<Range> range;
  };

  /// Equal bins from the least element to the greatest, which are read at the call.
  template <std::convertible_to<Integer> T>
  Bins(T count) : rule(Equal{count, {}}) {}
  /// Equal bins over a range, as in `{256, {0, 1}}`.
  Bins(Integer count, Range range) : rule(Equal{count, range}) {}
  /// Edges that never fall. Those in an array are read at the call, to check that.
  Bins(std::vector<double> edges) : rule(std::move(edges)) {}
  Bins(Array edges) : rule(std::move(edges)) {}

  std::variant<Equal, std::vector<double>, Array> rule;
};

/// What `histogram` and `histogram2d` put in a bin.
struct Weighting {
  /// Summed in place of ones. They broadcast to the data, and the type is that of `sum`.
  std::optional<Array> weights = {};
  /// Divides by the total and by each bin's size, which gives float64.
  bool density = false;
};

/// There is one edge more than there are counts.
struct Histogram {
  Array counts;
  Array edges;
};

/// Likewise along each of two axes.
struct Histogram2d {
  Array counts;
  Array x_edges;
  Array y_edges;
};

/// NumPy's `histogram`, with the same edges and counts. NaN and what is out of range are dropped.
LANEFUSE_API Histogram histogram(Input x, Bins bins = 10, Weighting weighting = {},
                                 const HistogramOptions& options = {});
/// NumPy's `histogram2d`: `counts[{i, j}]` is for bin i of `x` and bin j of `y`, which broadcast.
LANEFUSE_API Histogram2d histogram2d(Input x, Input y, Bins x_bins, Bins y_bins,
                                     Weighting weighting = {},
                                     const HistogramOptions& options = {});
inline Histogram2d histogram2d(Input x, Input y, const Bins& bins = 10) {
  return histogram2d(std::move(x), std::move(y), bins, bins);
}

/// These are the reverse of `take(x, indices, axis)`: `x` with the values combined into the
/// elements that it would take. The values broadcast to its result's shape, and must promote to the
/// type of `x`. Negative indices count from the end, and one out of range is dropped.
LANEFUSE_API Array scatter_add(Input x, Input indices, Operand values, Integer axis = 0,
                               const HistogramOptions& options = {});
LANEFUSE_API Array scatter_min(Input x, Input indices, Operand values, Integer axis = 0,
                               const HistogramOptions& options = {});
LANEFUSE_API Array scatter_max(Input x, Input indices, Operand values, Integer axis = 0,
                               const HistogramOptions& options = {});
/// Replaces the elements. Of indices that name the same one, the last in row-major order wins.
LANEFUSE_API Array scatter(Input x, Input indices, Operand values, Integer axis = 0,
                           const HistogramOptions& options = {});
/// The reverse of `take_along_axis`, by the same rules: each line of `indices` names places in the
/// line of `x` through it. Along the other axes, `indices` has the extent of `x`, or 1.
LANEFUSE_API Array put_along_axis(Input x, Input indices, Operand values, Integer axis = -1);

}  // namespace lanefuse
