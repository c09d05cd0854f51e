#include "ops/bin_edges.hpp"

#include <algorithm>
#include <cmath>

#include <lanefuse/creation.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/reduction.hpp>

#include "api/evaluate.hpp"
#include "array/primitives.hpp"
#include "array/types.hpp"
#include "runtime/context.hpp"

namespace lanefuse::ops {

using namespace api;

namespace {

/// Bins are numbered in int32, and the edges of equal ones are made on the host.
constexpr std::int64_t max_bins = std::int64_t{1} << 30;

double rounded(DType type, double x) {
  return type == float64 ? x : ir::float_value(type, ir::float_bits(type, x));
}

struct Ends {
  double low = 0;
  double high = 1;
  /// That in which NumPy would work out the edges.
  DType type = float64;
};

Ends given_ends(const Call& call, const Bins::Range& range) {
  const Ends ends{graph::to_double(range.low), graph::to_double(range.high)};
  if (!std::isfinite(ends.low) || !std::isfinite(ends.high)) {
    call.fail<InvalidArgument>("the range from {} to {} is not finite", ends.low, ends.high);
  }
  if (ends.low > ends.high) {
    call.fail<InvalidArgument>("the range falls from {} to {}", ends.low, ends.high);
  }
  return ends;
}

Ends ends_of(const Call& call, const Value& data) {
  if (graph::element_count(data.shape()) == 0) return {};
  if (Tracing::is_active()) {
    call.fail<InvalidArgument>(
        "the data's range cannot be read while compile traces a function; give the bins one, as "
        "in {{10, {{0, 1}}}}");
  }
  const Array least = min(wrap(data));
  const Array greatest = max(wrap(data));
  eval({least, greatest}, call.caller);
  const Ends ends{least.item<double>(call.caller), greatest.item<double>(call.caller),
                  is_floating(data.dtype()) ? data.dtype() : float64};
  if (!std::isfinite(ends.low) || !std::isfinite(ends.high)) {
    call.fail<InvalidArgument>(
        "the data's range from {} to {} is not finite; give the bins one, as in {{10, {{0, 1}}}}",
        ends.low, ends.high);
  }
  return ends;
}

/// Each operation is rounded as in NumPy's `linspace`, so that the edges have the same bits.
std::vector<double> spaced(Ends ends, std::int64_t count, DType result) {
  const auto round = [&](double x) { return rounded(ends.type, x); };
  if (ends.low == ends.high) ends = {round(ends.low - 0.5), round(ends.high + 0.5), ends.type};
  const double width = round(ends.high - ends.low);
  const double steps = round(static_cast<double>(count));
  const double step = round(width / steps);
  std::vector<double> edges(count + 1, rounded(result, ends.high));
  for (std::int64_t k = 0; k < count; ++k) {
    const double position = round(static_cast<double>(k));
    const double offset = round(step != 0 ? position * step : round(position / steps) * width);
    edges[k] = rounded(result, round(ends.low + offset));
  }
  return edges;
}

Value upload(const Call& call, const std::vector<double>& edges, DType type,
             runtime::Context& context) {
  const auto copy_as = [&]<class T>(T) {
    std::vector<T> narrow(edges.size());
    std::ranges::transform(edges, narrow.begin(), [](double x) { return static_cast<T>(x); });
    return unwrap(call, asarray(narrow, Device(context), call.caller));
  };
  if (type == float16) return copy_as(Half{});
  return type == float32 ? copy_as(float{}) : copy_as(double{});
}

BinEdges equal_edges(const Call& call, const Bins::Equal& bins, const Value& data,
                     EdgeRules rules) {
  const std::int64_t count = bins.count;
  if (count < 1 || count > max_bins) {
    call.fail<InvalidArgument>("the number of bins is {}, not from 1 to {}", count, max_bins);
  }
  const Ends ends = bins.range ? given_ends(call, *bins.range) : ends_of(call, data);
  const bool is_strict = rules == EdgeRules::Histogram;
  DType type = is_strict && is_floating(data.dtype()) ? data.dtype() : ends.type;
  type = std::min(type, widest_float(data.context()));
  std::vector<double> edges = spaced(ends, count, type);
  const auto is_broken = [&](double a, double b) {
    return !std::isfinite(a) || !std::isfinite(b) || (is_strict ? a >= b : a > b);
  };
  if (std::ranges::adjacent_find(edges, is_broken) != edges.end()) {
    call.fail<InvalidArgument>(
        "{} has no {} distinct, finite edges from {} to {}; use fewer bins, another range or a "
        "wider type",
        to_string(type), count + 1, ends.low, ends.high);
  }
  Value on_device = upload(call, edges, type, data.context());
  return {std::move(on_device), std::move(edges)};
}

void check_edge_shape(const Call& call, const Shape& shape) {
  if (shape.size() != 1 || shape[0] < 1 || shape[0] > max_bins + 1) {
    call.fail<ShapeError>("the edges have shape {}, not one axis of 1 to {} elements",
                          to_string(shape), max_bins + 1);
  }
}

template <class T>
void check_order(const Call& call, const std::vector<T>& edges) {
  for (std::size_t k = 0; k < edges.size(); ++k) {
    if (std::isnan(edges[k])) call.fail<InvalidArgument>("edge {} is NaN", k);
    if (k > 0 && edges[k] < edges[k - 1]) {
      call.fail<InvalidArgument>("the edges fall from {} to {} at edge {}", edges[k - 1], edges[k],
                                 k);
    }
  }
}

BinEdges array_edges(const Call& call, const Array& array, const Value& data) {
  Value edges = unwrap(call, Array(array));
  require_same_device(call, data, edges);
  check_edge_shape(call, edges.shape());
  if (Tracing::is_active()) return {std::move(edges)};
  const DType type = edges.dtype();
  if (type == int64) {
    check_order(call, array.to_vector<std::int64_t>(call.caller));
  } else if (type == uint64) {
    check_order(call, array.to_vector<std::uint64_t>(call.caller));
  } else {
    check_order(call, array.to_vector<double>(call.caller));
  }
  return {std::move(edges)};
}

}  // namespace

BinEdges bin_edges(const Call& call, Bins bins, const Value& data, EdgeRules rules) {
  if (const auto* equal = std::get_if<Bins::Equal>(&bins.rule)) {
    return equal_edges(call, *equal, data, rules);
  }
  if (const auto* array = std::get_if<Array>(&bins.rule)) return array_edges(call, *array, data);
  const auto& edges = std::get<std::vector<double>>(bins.rule);
  check_edge_shape(call, {edges.size()});
  check_order(call, edges);
  return {upload(call, edges, widest_float(data.context()), data.context())};
}

DType widest_float(const runtime::Context& context) {
  return context.traits().has_float64 ? float64 : float32;
}

DType comparison_type(const Call& call, const Value& a, const Value& b) {
  const DType low = std::min(a.dtype(), b.dtype());
  const DType high = std::max(a.dtype(), b.dtype());
  const DType widest = widest_float(a.context());
  if (is_signed_integer(low) && high == uint64) return widest;
  if (!is_integer(low) || !is_floating(high)) return graph::promote(call, low, high);
  if (itemsize(low) > 2) return widest;
  return std::max(high, itemsize(low) == 1 ? float16 : float32);
}

}  // namespace lanefuse::ops
