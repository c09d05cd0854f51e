#include "ops/sorting.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include <lanefuse/sorting.hpp>

#include "array/primitives.hpp"
#include "sparse/building_blocks.hpp"

namespace lanefuse {

using namespace api;

namespace {

/// The sorted keys, or else their order if that is given a type.
Array sort_along(const Call& call, const Input& x, const SortOptions& options,
                 std::optional<DType> order_type) {
  Value keys = unwrap(call, x);
  std::vector<int> swapped(keys.rank());
  const int axis = graph::resolve_axis(call, options.axis, keys.rank());
  std::iota(swapped.begin(), swapped.end(), 0);
  std::swap(swapped[axis], swapped.back());
  const graph::Sort how{options.descending, ops::bits_in(keys.dtype()), !order_type, order_type};
  return wrap(
      graph::permute(graph::sort(how, graph::permute(std::move(keys), swapped)).front(), swapped));
}

}  // namespace

ops::Sorted ops::sort_keys(Value keys, std::int64_t greatest) {
  const auto needed = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(greatest)));
  const graph::Sort how{.key_bits = std::clamp(needed, 1, bits_in(keys.dtype())),
                        .order_type = sparse::index_type(keys.shape().back())};
  Values sorted = graph::sort(how, std::move(keys));
  return {std::move(sorted.front()), std::move(sorted.back())};
}

Array sort(Input x, const SortOptions& options) {
  return sort_along({"sort", x.caller}, x, options, std::nullopt);
}

Array argsort(Input x, const SortOptions& options) {
  return sort_along({"argsort", x.caller}, x, options, int64);
}

}  // namespace lanefuse
