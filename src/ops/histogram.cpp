// Histograms of real numbers: finding each one's bin, and densities.

#include <algorithm>
#include <cmath>
#include <numeric>

#include <lanefuse/elementwise.hpp>
#include <lanefuse/histogram.hpp>
#include <lanefuse/reduction.hpp>

#include "array/primitives.hpp"
#include "ops/bin_edges.hpp"
#include "ops/counting.hpp"
#include "ops/searching.hpp"

namespace lanefuse {

using namespace ops;

namespace {

/// Finds bins without leaving the data's own shape, so that its producer fuses.
class BinFinder {
 public:
  BinFinder(const Call& call, const Value& data, const BinEdges& bins)
      : bins_(bins),
        count_(bins.edges.shape()[0] - 1),
        x_(data.rank() == 0 ? graph::reshape(data, {1}) : data),
        edges_(bins.edges) {
    make_comparable(call, x_, edges_);
  }

  /// Out of range for what is in no bin.
  [[nodiscard]] Value keys() const {
    const Value near =
        spacing_finds_edges() ? nearest_edge() : bisect("bisect", edges_, x_, op2<ir::Op::Le>);
    const Value last = graph::broadcast(graph::narrow(edges_, 0, count_, 1), x_.shape());
    return apply_exactly("bin", {x_, near, elements_at(edges_, near), last, integer(count_ - 1)},
                         [](std::span<const Expr> in) {
                           const Expr bin = select(in[0] >= in[2], in[1], in[1] - 1);
                           return select(in[0] == in[3], in[4], bin);
                         });
  }

 private:
  [[nodiscard]] Value integer(std::int64_t value) const {
    return graph::constant(ir::integer_bits(int32, value), x_.shape(), int32, x_.context());
  }

  [[nodiscard]] Value real(double value) const {
    return graph::constant(ir::float_bits(x_.dtype(), value), x_.shape(), x_.dtype(), x_.context());
  }

  [[nodiscard]] double bins_per_unit() const {
    const std::vector<double>& edges = bins_.equally_spaced;
    return static_cast<double>(count_) / (edges.back() - edges.front());
  }

  /// `nearest_edge` never falls as x rises. So if it finds each edge from the edge itself, it finds
  /// one of a bin's two from anything between them. Bins a few roundings wide fail this.
  [[nodiscard]] bool spacing_finds_edges() const {
    const std::vector<double>& edges = bins_.equally_spaced;
    const auto finds_all = [&]<class T>(T scale) {
      for (std::int64_t k = 0; k <= count_; ++k) {
        const T position = (static_cast<T>(edges[k]) - static_cast<T>(edges[0])) * scale + T{0.5};
        if (std::floor(position) != static_cast<double>(k)) return false;
      }
      return true;
    };
    if (edges.empty()) return false;
    const double scale = bins_per_unit();
    return x_.dtype() == float32 ? finds_all(static_cast<float>(scale)) : finds_all(scale);
  }

  [[nodiscard]] Value nearest_edge() const {
    return apply_exactly(
        "nearest_edge",
        {x_, real(bins_.equally_spaced.front()), real(bins_per_unit()), integer(count_)},
        [](std::span<const Expr> in) {
          return lang::min(lang::max(cast(int32, (in[0] - in[1]) * in[2] + 0.5), 0), in[3]);
        });
  }

  const BinEdges& bins_;
  std::int64_t count_;
  Value x_;
  Value edges_;
};

/// Float edges are subtracted in their own type, as NumPy does it.
Array bin_widths(Value edges, DType type, int later_axes) {
  const std::int64_t count = edges.shape()[0] - 1;
  if (!is_floating(edges.dtype())) edges = graph::cast(std::move(edges), type);
  Shape column(std::vector(1 + later_axes, 1));
  column[0] = count;
  const auto from = [&](int first) {
    return api::wrap(graph::reshape(graph::narrow(edges, 0, first, count), column));
  };
  return (from(1) - from(0)).astype(type);
}

Array densities(Array counts, std::span<const BinEdges> axes) {
  const DType type = widest_float(counts.device().context());
  std::vector<int> bin_axes(axes.size());
  std::iota(bin_axes.begin(), bin_axes.end(), counts.ndim() - std::ssize(axes));
  Array density = std::move(counts).astype(type);
  Array total = sum(density, {.axes = bin_axes, .keepdims = true});
  int later_axes = static_cast<int>(axes.size());
  for (const BinEdges& axis : axes) density /= bin_widths(axis.edges, type, --later_axes);
  return std::move(density) / std::move(total);
}

Array fill(const Call& call, const Values& data, std::span<const BinEdges> axes,
           Weighting weighting, const HistogramOptions& options) {
  Values keys;
  Shape bins;
  for (std::size_t k = 0; k < axes.size(); ++k) {
    keys.push_back(graph::reshape(BinFinder(call, data[k], axes[k]).keys(), data[k].shape()));
    bins.push_back(axes[k].edges.shape()[0] - 1);
  }
  Array counts = count_keys(call, std::move(keys), bins, std::move(weighting.weights), options);
  return weighting.density ? densities(std::move(counts), axes) : counts;
}

}  // namespace

Histogram histogram(Input x, Bins bins, Weighting weighting, const HistogramOptions& options) {
  const Call call{"histogram", x.caller};
  const Value data = api::unwrap(call, x);
  const BinEdges axis = bin_edges(call, std::move(bins), data, EdgeRules::Histogram);
  return {fill(call, {data}, {&axis, 1}, std::move(weighting), options), api::wrap(axis.edges)};
}

Histogram2d histogram2d(Input x, Input y, Bins x_bins, Bins y_bins, Weighting weighting,
                        const HistogramOptions& options) {
  const Call call{"histogram2d", x.caller};
  Values data = {api::unwrap(call, x), api::unwrap(call, y)};
  api::require_same_device(call, data[0], data[1]);
  // NumPy puts both in one array, whose type decides that of the edges.
  const DType type = comparison_type(call, data[0], data[1]);
  for (Value& coordinate : data) coordinate = graph::cast(std::move(coordinate), type);
  broadcast_together(call, data);
  const std::array axes = {bin_edges(call, std::move(x_bins), data[0], EdgeRules::Histogram2d),
                           bin_edges(call, std::move(y_bins), data[1], EdgeRules::Histogram2d)};
  return {fill(call, data, axes, std::move(weighting), options), api::wrap(axes[0].edges),
          api::wrap(axes[1].edges)};
}

}  // namespace lanefuse
