#include "ops/searching.hpp"

#include <lanefuse/sets.hpp>
#include <lanefuse/sorting.hpp>

#include "api/host_numbers.hpp"
#include "array/types.hpp"
#include "ops/bin_edges.hpp"
#include "ops/counting.hpp"
#include "ops/selection.hpp"
#include "sparse/building_blocks.hpp"

namespace lanefuse {

using namespace ops;
using Arguments = std::span<const Expr>;

namespace {

/// These two follow `sort`, which puts NaN last.
Expr sorts_before(Expr a, Expr b) { return (a < b) | (is_nan(b) & !is_nan(a)); }
Expr sorts_no_later(Expr a, Expr b) { return (a <= b) | is_nan(b); }

/// An operand that is to be compared with `other`. A host number takes its type, except that
/// integers meet a fraction in a float that is wide enough for them.
Value compared_with(const Call& call, const Value& other, Operand& given) {
  DType type = other.dtype();
  if (!given.scalar) {
    Value value = api::HostNumbers::adapt(api::unwrap(call, std::move(given.array)), type);
    api::require_same_device(call, other, value);
    return value;
  }
  type = graph::promote(type, *given.scalar);
  if (is_floating(type) && !is_floating(other.dtype())) type = widest_float(other.context());
  return graph::constant(graph::scalar_bits(call, *given.scalar, type), {}, type, other.context());
}

}  // namespace

void ops::make_comparable(const Call& call, Value& a, Value& b) {
  DType type = comparison_type(call, a, b);
  if (type == float16) type = float32;
  if (type == bool_) type = uint8;
  a = graph::cast(std::move(a), type);
  b = graph::cast(std::move(b), type);
}

Value ops::elements_at(const Value& line, const Value& positions) {
  Shape lines = positions.shape();
  if (lines.empty()) {
    return graph::reshape(graph::gather(line, graph::reshape(positions, {1}), 0, true), {});
  }
  lines.back() = line.shape().front();
  return graph::gather(graph::broadcast(line, lines), positions, positions.rank() - 1, true);
}

Value ops::bisect(std::string_view name, const Value& line, const Value& keys,
                  Expr (*precedes)(Expr element, Expr key)) {
  const DType type = sparse::index_type(line.shape().front());
  Value found = sparse::filled_like(keys, 0, type);
  for (std::int64_t left = line.shape().front(); left > 1; left -= left / 2) {
    const Value middle = apply_exactly("middle", {found, sparse::filled_like(keys, left / 2, type)},
                                       [](Arguments x) { return x[0] + x[1]; });
    found = apply_exactly(name, {elements_at(line, middle), keys, middle, found},
                          [&](Arguments x) { return select(precedes(x[0], x[1]), x[2], x[3]); });
  }
  return found;
}

Array searchsorted(Input sorted, Operand keys, const SearchOptions& options) {
  const Call call{"searchsorted", sorted.caller};
  Value line = api::unwrap(call, sorted);
  if (line.rank() != 1) {
    call.fail<ShapeError>("the sorted array has shape {}, not one axis", to_string(line.shape()));
  }
  Value sought = compared_with(call, line, keys);
  if (options.sorter) {
    Value order = index_array(call, line, {*options.sorter, call.caller});
    if (order.shape() != line.shape()) {
      call.fail<ShapeError>("the sorter has shape {}, but the array that it sorts has {}",
                            to_string(order.shape()), to_string(line.shape()));
    }
    line = graph::gather(std::move(line), std::move(order), 0);
  }
  const DType type = count_type(line.context());
  if (line.shape().front() == 0) return api::wrap(sparse::filled_like(sought, 0, type));

  make_comparable(call, line, sought);
  const bool is_left = options.side == Side::Left;
  const auto precedes = is_left ? sorts_before : sorts_no_later;
  const Value last = bisect(is_left ? "bisect_left" : "bisect_right", line, sought, precedes);
  Value place =
      apply_exactly(is_left ? "place_left" : "place_right", {elements_at(line, last), sought, last},
                    [&](Arguments x) { return select(precedes(x[0], x[1]), x[2] + 1, x[2]); });
  return api::wrap(graph::cast(std::move(place), type));
}

Array isin(Operand elements, Operand members, const IsinOptions& options) {
  const Call call{"isin", members.caller};
  if (elements.scalar && members.scalar) {
    call.fail<TypeError>("every operand is a host number; make one an array with lf::asarray");
  }
  Value sought;
  Value line;
  if (is_host_number(elements) && !members.scalar) {
    line = api::unwrap(call, std::move(members.array));
    sought = compared_with(call, line, elements);
  } else {
    sought = api::unwrap(call, std::move(elements.array));
    line = compared_with(call, sought, members);
  }
  if (graph::element_count(line.shape()) == 0) {
    return api::wrap(sparse::filled_like(sought, options.invert ? 1 : 0, bool_));
  }

  line = api::unwrap(call, sort(api::wrap(flattened(std::move(line)))));
  make_comparable(call, line, sought);
  const Value last = bisect("bisect", line, sought, op2<ir::Op::Le>);
  return api::wrap(
      apply_exactly(options.invert ? "is_absent" : "is_present", {elements_at(line, last), sought},
                    [&](Arguments x) { return options.invert ? x[0] != x[1] : x[0] == x[1]; }));
}

}  // namespace lanefuse
