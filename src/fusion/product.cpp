#include "fusion/product.hpp"

#include <algorithm>

#include "runtime/context.hpp"
#include "support/settings.hpp"

namespace lanefuse::fusion {

using namespace graph;
using Axis = ProductTask::Axis;

namespace {

bool continues(const Axis& outer, const Axis& inner) {
  return std::ranges::equal(outer.strides, inner.strides, {}, {},
                            [&](std::int64_t stride) { return stride * inner.extent; });
}

/// The batch axes of `shape`, with neighbours that one stride can span joined.
std::vector<Axis> batch_axes(const Shape& shape, const ProductTask::Three<Strides>& strides) {
  std::vector<Axis> axes;
  for (int d = 0; d < rank_of(shape) - 2; ++d) {
    if (shape[d] == 1) continue;
    const Axis axis{shape[d], {strides[0][d], strides[1][d], strides[2][d]}};
    if (!axes.empty() && continues(axes.back(), axis)) {
      axes.back() = {axes.back().extent * axis.extent, axis.strides};
    } else {
      axes.push_back(axis);
    }
  }
  return axes;
}

/// Gives `gemm` as many of the batch axes as it can take.
void absorb_batches(backend::Gemm& gemm, std::vector<Axis>& axes) {
  // Stacked matrices that meet the same right operand are one tall matrix.
  if (!axes.empty() && continues(axes.back(), {gemm.rows, {gemm.left.row, 0, gemm.columns}})) {
    gemm.rows *= axes.back().extent;
    axes.pop_back();
  }
  if (axes.empty()) return;
  const auto longest = std::ranges::max_element(axes, {}, &Axis::extent);
  gemm.batches = longest->extent;
  gemm.left.batch = longest->strides[0];
  gemm.right.batch = longest->strides[1];
  gemm.result_batch_stride = longest->strides[2];
  axes.erase(longest);
}

std::int64_t batch_count(const ProductTask& task) {
  std::int64_t count = task.gemm.batches;
  for (const Axis& axis : task.outer_axes) count *= axis.extent;
  return count;
}

}  // namespace

ProductOperands::ProductOperands(const Topology& graph, OwnLayout own_layout) : graph_(graph) {
  for (int number = 0; number < graph.size(); ++number) {
    const Node& node = graph[number].node();
    if (node.is<Product>() && !node.is_evaluated()) {
      operands_[number] = {trace(number, 0, own_layout), trace(number, 1, own_layout)};
    }
  }
}

ProductOperands::Operand ProductOperands::trace(int product, int input,
                                                OwnLayout own_layout) const {
  Operand base{graph_[product].inputs[input], graph_[product].node().inputs()[input].result};
  std::vector<int> views;
  while (is_pending_view(graph_[base.node].node())) {
    views.push_back(base.node);
    base = {graph_[base.node].inputs.front(), graph_[base.node].node().inputs().front().result};
  }
  std::optional<Layout> layout = own_layout(base.node, base.result);
  for (auto number = views.rbegin(); number != views.rend(); ++number) {
    const Node& view = graph_[*number].node();
    if (layout) layout = layout_through(view, *layout);
    if (!layout) {
      base = {*number};
      layout = dense_layout(view.shape);
    }
  }
  base.layout = std::move(layout).value();
  return base;
}

void ProductOperands::require_stores(std::vector<bool>& must_store) const {
  for (const auto& [product, operands] : operands_) {
    must_store[product] = true;
    for (const Operand& operand : operands) {
      const Node& base = graph_[operand.node].node();
      if (!base.is_evaluated() && !base.is<Placeholder>()) must_store[operand.node] = true;
    }
  }
}

ProductTask ProductOperands::task(int product, Locate locate) const {
  const Node& node = graph_[product].node();
  const auto& [left, right] = operands_.at(product);
  const Residence result = locate(product, 0);
  const auto matrix = [](const Strides& strides) {
    return backend::Gemm::Strides{.row = strides.end()[-2], .column = strides.back()};
  };
  ProductTask task{.gemm = {.type = node.inputs().front().dtype(),
                            .result_type = node.types.front(),
                            .rows = node.shape.end()[-2],
                            .columns = node.shape.back(),
                            .depth = node.inputs().front().shape().back(),
                            .left = matrix(left.layout.strides),
                            .right = matrix(right.layout.strides)},
                   .outer_axes = batch_axes(node.shape, {left.layout.strides, right.layout.strides,
                                                         result.layout.strides}),
                   .slots = {locate(left.node, left.result).slot,
                             locate(right.node, right.result).slot, result.slot},
                   .offsets = {left.layout.offset, right.layout.offset, result.layout.offset}};
  absorb_batches(task.gemm, task.outer_axes);
  if (settings::blas()) task.library = node.context.device().gemm_library(task.gemm);
  return task;
}

std::string headline(const ProductTask& task) {
  const backend::Gemm& gemm = task.gemm;
  const std::int64_t batches = batch_count(task);
  return fmt::format("matmul of {} x {} by {} x {}{}, {}", gemm.rows, gemm.depth, gemm.depth,
                     gemm.columns, batches == 1 ? "" : fmt::format(" in a batch of {}", batches),
                     task.library.empty() ? "tiled" : "in " + task.library);
}

std::int64_t bytes_moved(const ProductTask& task) {
  const backend::Gemm& gemm = task.gemm;
  ProductTask::Three<std::int64_t> elements = {gemm.rows * gemm.depth, gemm.depth * gemm.columns,
                                               gemm.rows * gemm.columns};
  std::vector<Axis> axes = task.outer_axes;
  axes.push_back({gemm.batches, {gemm.left.batch, gemm.right.batch, gemm.result_batch_stride}});
  for (const Axis& axis : axes) {
    for (std::size_t k = 0; k < elements.size(); ++k) {
      if (axis.strides[k] != 0) elements[k] *= axis.extent;
    }
  }
  return (elements[0] + elements[1]) * itemsize(gemm.type) +
         elements[2] * itemsize(gemm.result_type);
}

}  // namespace lanefuse::fusion
