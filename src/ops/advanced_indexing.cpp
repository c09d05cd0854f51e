// Indexing by any mix of subscripts and arrays. The subscripts make a view, the axes that the
// arrays index are merged into one, and what is left is a gather or a scatter along that axis.

#include <algorithm>
#include <numeric>

#include <lanefuse/histogram.hpp>
#include <lanefuse/indexing.hpp>
#include <lanefuse/manipulation.hpp>

#include "ops/elementwise.hpp"
#include "ops/masking.hpp"
#include "ops/reduce_by_sorting.hpp"
#include "ops/selection.hpp"
#include "sparse/building_blocks.hpp"

namespace lanefuse {

using namespace ops;
using Kind = Subscript::Kind;
using Arguments = std::span<const Expr>;

namespace {

bool is_mask(const Value& index) { return index.dtype() == bool_; }

/// Empty if there is an array among them.
std::optional<std::vector<Subscript>> only_subscripts(const std::vector<Index>& at) {
  std::vector<Subscript> subscripts;
  for (const Index& index : at) {
    const auto* subscript = std::get_if<Subscript>(&index.item);
    if (subscript == nullptr) return std::nullopt;
    subscripts.push_back(*subscript);
  }
  return subscripts;
}

/// Whether the arrays and positions stand side by side.
bool are_adjacent(const std::vector<Index>& at) {
  const auto selects = [](const Index& index) {
    const auto* subscript = std::get_if<Subscript>(&index.item);
    return subscript == nullptr || subscript->kind == Kind::Position;
  };
  const auto after_first_run =
      std::find_if_not(std::ranges::find_if(at, selects), at.end(), selects);
  return std::none_of(after_first_run, at.end(), selects);
}

/// Appends a coordinate to a row-major position. Each is checked on its own, so that one out of
/// range cannot pass for another element; the least integer then marks the position, since that
/// stays negative when it is counted from the end.
Expr with_coordinate(Expr position, Expr given, Expr extent) {
  const DType wide =
      std::max(itemsize(given.dtype()), itemsize(extent.dtype())) == 8 ? int64 : int32;
  const Expr limit = cast(wide, extent);
  Expr index = cast(wide, given);
  if (given.type().is_signed()) index = select(index < 0, index + limit, index);
  return select((position >= 0) & (index >= 0) & (index < limit),
                position * extent + cast(position.type(), index),
                lang::from_bits(position.type(), ir::lowest_bits(position.dtype())));
}

class Indexing {
 public:
  Indexing(const Call& call, Value source, const std::vector<Index>& at)
      : call_(call), source_(std::move(source)) {
    std::vector<Subscript> subscripts;
    std::vector<std::size_t> starts;
    for (const Index& index : at) {
      if (const auto* subscript = std::get_if<Subscript>(&index.item)) {
        subscripts.push_back(*subscript);
      } else {
        starts.push_back(subscripts.size());
        add_array(std::get<Array>(index.item), subscripts);
      }
    }
    region_ = select(call, source_.shape(), subscripts);
    std::vector<int> indexed;
    for (std::size_t k = 0; k < arrays_.size(); ++k) {
      const int first = region_.first_axes[starts[k]];
      const int count = is_mask(arrays_[k]) ? std::max(1, arrays_[k].rank()) : 1;
      const Shape extents = part_of(region_.shape, first, first + count);
      if (is_mask(arrays_[k])) check_mask(arrays_[k].shape(), extents);
      extents_.push_back(graph::element_count(extents));
      for (int axis = first; axis < first + count; ++axis) indexed.push_back(axis);
    }
    axis_ = are_adjacent(at) ? indexed.front() : 0;
    axis_count_ = static_cast<int>(indexed.size());
    move_to_axis(indexed);
  }

  [[nodiscard]] Value read() const { return take_positions(call_, merged(), positions(), axis_); }

  [[nodiscard]] Value write(Operand& given) const {
    Value values = update_values(call_, source_, given);
    const bool is_one_mask = arrays_.size() == 1 && is_mask(arrays_.front());
    const int along = values.rank() - (graph::rank_of(region_.shape) - axis_count_ + 1 - axis_);
    const bool all_get_the_same = along < 0 || values.shape()[along] == 1;
    Value changed = is_one_mask && all_get_the_same ? fill_mask(std::move(values))
                                                    : scatter_values(std::move(values));
    return graph::update(source_, region_.map, graph::reshape(std::move(changed), region_.shape));
  }

 private:
  /// Leaves whole axes in the array's place; a mask of no axes gets a new one.
  void add_array(const Array& array, std::vector<Subscript>& subscripts) {
    const Value index = api::unwrap(call_, Array(array));
    api::require_same_device(call_, source_, index);
    if (is_floating(index.dtype())) {
      call_.fail<IndexError>("an index is an array of {}, not of integers or bools",
                             to_string(index.dtype()));
    }
    subscripts.insert(subscripts.end(), is_mask(index) ? index.rank() : 1, Slice{});
    if (is_mask(index) && index.rank() == 0) subscripts.emplace_back(newaxis);
    arrays_.push_back(index);
  }

  /// The array API standard lets an extent of 0 stand for any.
  void check_mask(const Shape& mask, const Shape& extents) const {
    const auto fits = [](std::int64_t own, std::int64_t wanted) {
      return own == wanted || own == 0;
    };
    if (std::equal(mask.begin(), mask.end(), extents.begin(), fits)) return;
    call_.fail<IndexError>("a mask of shape {} does not match the extents {} of shape {}",
                           to_string(mask), to_string(extents), to_string(source_.shape()));
  }

  void move_to_axis(const std::vector<int>& indexed) {
    std::vector<int> order(region_.shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order.begin() + axis_, order.end(), {}, [&](int axis) {
      return std::pair(!std::ranges::binary_search(indexed, axis), axis);
    });
    const Selection before = region_;
    for (std::size_t axis = 0; axis < order.size(); ++axis) {
      region_.shape[axis] = before.shape[order[axis]];
      region_.map.axes[axis] = before.map.axes[order[axis]];
    }
  }

  [[nodiscard]] Value viewed() const { return graph::view(source_, region_.shape, region_.map); }

  /// The region's shape, with `extents` in place of the indexed axes.
  [[nodiscard]] Shape shape_with(const Shape& extents) const {
    return spliced(region_.shape, axis_, axis_count_, extents);
  }

  [[nodiscard]] Value merged() const {
    return graph::reshape(viewed(), shape_with({graph::element_count(extents_)}));
  }

  /// Along the merged axis.
  [[nodiscard]] Value positions() const {
    Values lists = arrays_;
    Shape shape;
    for (Value& list : lists) {
      if (is_mask(list)) list = true_positions(call_, std::move(list));
      try {
        shape = graph::broadcast_shapes(call_, shape, list.shape());
      } catch (const ShapeError& error) {
        throw IndexError(error.what());
      }
    }
    if (lists.size() == 1) return lists.front();
    const DType type =
        sparse::index_type(std::max(graph::element_count(extents_), std::ranges::max(extents_)));
    Value position = graph::constant(0, shape, type, source_.context());
    for (std::size_t k = 0; k < lists.size(); ++k) {
      position = sparse::step("with_coordinate",
                              {position, graph::broadcast(std::move(lists[k]), shape),
                               sparse::filled_like(position, extents_[k], type)},
                              [](Arguments x) { return with_coordinate(x[0], x[1], x[2]); });
    }
    return position;
  }

  [[nodiscard]] Value fill_mask(Value values) const {
    const Value& mask = arrays_.front();
    values = fit_values(call_, std::move(values), shape_with({1}));
    if (graph::element_count(mask.shape()) == 0) return viewed();
    values = graph::reshape(std::move(values), shape_with(std::vector(axis_count_, 1)));
    Shape aligned = mask.shape();
    aligned.resize(region_.shape.size() - axis_, 1);
    Values inputs = {graph::reshape(mask, aligned), std::move(values), viewed()};
    broadcast_together(call_, inputs);
    return apply_exactly("fill_mask", std::move(inputs),
                         [](Arguments x) { return select(x[0], x[1], x[2]); });
  }

  [[nodiscard]] Value scatter_values(Value values) const {
    Value keys = positions();
    values = fit_values(call_, std::move(values), shape_with(keys.shape()));
    return api::unwrap(call_,
                       scatter({api::wrap(merged()), call_.caller}, api::wrap(std::move(keys)),
                               api::wrap(std::move(values)), axis_));
  }

  const Call& call_;
  Value source_;
  Values arrays_;
  /// For each array, the number of positions that it chooses among.
  Shape extents_;
  /// What the subscripts select. The arrays index its `axis_count_` axes from `axis_` on.
  Selection region_;
  int axis_ = 0;
  int axis_count_ = 0;
};

}  // namespace

Array select_at(Input x, const std::vector<Index>& at) {
  if (const auto subscripts = only_subscripts(at)) return slice(std::move(x), *subscripts);
  const Call call{"select_at", x.caller};
  Value selected = Indexing(call, api::unwrap(call, x), at).read();
  return api::wrap(std::move(selected));
}

Array update_at(Input x, const std::vector<Index>& at, Operand values) {
  if (const auto subscripts = only_subscripts(at)) {
    return update(std::move(x), *subscripts, std::move(values));
  }
  const Call call{"update_at", x.caller};
  Value updated = Indexing(call, api::unwrap(call, x), at).write(values);
  return api::wrap(std::move(updated));
}

}  // namespace lanefuse
