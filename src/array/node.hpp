#pragma once

// The lazy graph. Every array operation is composed from the few primitives here.

#include <atomic>
#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include "array/binning.hpp"
#include "array/layout.hpp"
#include "array/scalar_function.hpp"
#include "array/sort.hpp"
#include "runtime/memory.hpp"

namespace lanefuse {

namespace runtime {
class Context;
}
namespace sparse {
class Pattern;
}
namespace detail {
class Node;
}

namespace graph {

class Tape;
using detail::Node;
using NodeRef = std::shared_ptr<Node>;

/// One result of a node.
struct Value {
  NodeRef node;
  int result = 0;

  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] int rank() const { return rank_of(shape()); }
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] runtime::Context& context() const;
};

using Values = std::vector<Value>;

/// Was never anything but evaluated.
struct Data {};
/// An argument of a function being traced.
struct Placeholder {};
/// The same number everywhere.
struct Constant {
  ir::Bits bits = 0;
};
/// 0, 1, 2 and so on, along its only axis.
struct Iota {};
/// A function of the elements at each position; its inputs all have its shape.
struct Map {
  ScalarFunctionRef function;
  /// It is only a step within one operation, such as the products of a matrix product, and so is
  /// not stored even with fusion off.
  bool is_internal = false;
  /// It multiplies its two inputs, and a sum over it need not round the products.
  bool may_contract = false;
};
struct View {
  IndexMap map;
};
struct Reshape {
  /// It keeps the shape, and only marks where a gradient starts, stops or takes a rule of its own.
  /// So a rewriting of the graph must not reach past it.
  bool is_alias = false;
};
struct Concat {
  int axis = 0;
};
/// Of (source, indices), the latter with its shape: an index replaces the position along `axis`.
struct Gather {
  int axis = 0;
  /// The library made the indices, and none is negative or out of range.
  bool in_range = false;
};
/// Its inputs share a shape, and its own lacks `axes`.
struct Reduce {
  AxisSet axes;
  ReducerRef reducer;
};
/// Of (destination, values): the destination with the view `region` replaced.
struct Update {
  IndexMap region;
};

/// Each element combined with all those before it along `axis`.
struct Scan {
  int axis = 0;
  ReducerRef reducer;
};
/// Of (destinations..., keys, values...): the destinations with each value combined into the bin of
/// its key. Keys and values share a shape, whose first `batch_rank` and last `vector_rank` axes are
/// those of the destinations. A key counts their other axes row-major.
struct Histogram {
  ReducerRef reducer;
  int batch_rank = 0;
  int vector_rank = 0;
  Binning binning;
};
/// Of (left, right) with the same batch axes: a matrix product too large to fuse.
struct Product {};
/// Of (values, row starts, columns), the parts of a CSR matrix: that matrix, zeros included. The
/// last two are evaluated and consecutive, and the columns of a row rise.
struct Expand {
  std::shared_ptr<const sparse::Pattern> pattern;
  /// The user sees it as sparse, so it is not to be given storage of its own.
  bool is_sparse = false;
};

using Primitive = std::variant<Data, Placeholder, Constant, Iota, Map, View, Reshape, Concat,
                               Gather, Reduce, Update, Scan, Histogram, Sort, Product, Expand>;

/// The dense storage format.
struct Storage {
  runtime::MemoryRef memory;
  Layout layout;
};

}  // namespace graph

/// A primitive applied to inputs, with one or more results of the same shape. It is pending until
/// it is given storage, which drops its inputs. Only those two change, and only under the lock that
/// its device's evaluations take.
class detail::Node {
 public:
  Node(graph::Primitive primitive, Shape shape, std::vector<DType> types, graph::Values inputs,
       runtime::Context& context);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&primitive);
  }
  template <class Kind>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<Kind>(primitive);
  }
  /// As `explain` shows it.
  [[nodiscard]] std::string_view name() const;
  /// Of all its results, stored densely.
  [[nodiscard]] std::int64_t bytes() const;

  [[nodiscard]] const graph::Values& inputs() const { return inputs_; }
  [[nodiscard]] bool is_evaluated() const { return evaluated_.load(std::memory_order_acquire); }
  [[nodiscard]] const graph::Storage& storage(int result) const { return storage_[result]; }
  void set_storage(std::vector<graph::Storage> storage);

  /// No less than the longest chain of pending nodes that ends here.
  [[nodiscard]] int depth() const { return is_evaluated() ? 0 : depth_; }
  /// It depends on a placeholder, so it has no value.
  [[nodiscard]] bool is_traced() const { return traced_; }

  const graph::Primitive primitive;
  const Shape shape;
  const std::vector<DType> types;
  runtime::Context& context;

  /// An evaluation computed it while the user held it, and found it too large to keep.
  bool passed_over = false;
  /// Those that it was put on when it was made.
  std::vector<std::shared_ptr<graph::Tape>> tapes;

 private:
  graph::Values inputs_;
  std::vector<graph::Storage> storage_;
  std::atomic<bool> evaluated_ = false;
  bool traced_ = false;
  int depth_ = 1;
};

namespace graph {

inline const Shape& Value::shape() const { return node->shape; }
inline DType Value::dtype() const { return node->types[result]; }
inline runtime::Context& Value::context() const { return node->context; }

/// The layout of a View or Reshape node whose input has `source`, if strides can express it.
std::optional<Layout> layout_through(const Node& view, const Layout& source);

}  // namespace graph

}  // namespace lanefuse
