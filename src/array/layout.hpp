#pragma once

#include <optional>
#include <vector>

#include "array/shapes.hpp"

namespace lanefuse::graph {

/// Where an array's elements lie in memory, counted in elements.
struct Layout {
  std::int64_t offset = 0;
  Strides strides;

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// Positions of a view in terms of its source. Slicing, permuting, broadcasting, flipping and
/// sliding windows are all of this form.
struct IndexMap {
  /// Moving one place along an axis of the view moves `step` places along `source`.
  struct Axis {
    int source = 0;
    std::int64_t step = 0;
  };

  /// The source position of the view's first element.
  std::vector<std::int64_t> origin;
  std::vector<Axis> axes;

  static IndexMap identity(int rank);
};

inline Layout dense_layout(const Shape& shape) { return {.strides = row_major_strides(shape)}; }
/// The elements are consecutive and in row-major order.
bool is_dense(const Layout& layout, const Shape& shape);

Layout viewed(const Layout& source, const IndexMap& map);
/// Empty when no strides can express the new shape.
std::optional<Layout> reshaped(const Layout& source, const Shape& from, const Shape& to);

}  // namespace lanefuse::graph
