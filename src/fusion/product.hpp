#pragma once

// A large matrix product is a group and a task of its own. It reads its operands where they lie,
// through any strides, so only what is not a view of stored memory is stored for it.

#include <array>
#include <optional>
#include <string>

#include "backend/gemm.hpp"
#include "fusion/lower.hpp"

namespace lanefuse::fusion {

struct Binding;
struct Plan;

struct ProductTask {
  /// Of the left operand, the right one and the result.
  template <class T>
  using Three = std::array<T, 3>;

  /// A batch axis that `gemm` could not absorb, and that the host steps along.
  struct Axis {
    std::int64_t extent = 1;
    Three<std::int64_t> strides = {};
  };

  backend::Gemm gemm;
  std::vector<Axis> outer_axes;
  Three<int> slots = {};
  /// In elements.
  Three<std::int64_t> offsets = {};
  /// The device's library that computes it; empty for the generated kernel.
  std::string library;
};

/// The layout that a node has or would be stored with; empty for an argument passed as a number.
using OwnLayout = FunctionRef<std::optional<graph::Layout>(int node, int result)>;

/// The products of a graph, and the memory that each operand is a view of.
class ProductOperands {
 public:
  ProductOperands(const graph::Topology& graph, OwnLayout own_layout);

  /// Marks the products, and those nodes under them that are not yet in memory.
  void require_stores(std::vector<bool>& must_store) const;
  [[nodiscard]] ProductTask task(int product, Locate locate) const;

 private:
  struct Operand {
    int node = 0;
    int result = 0;
    graph::Layout layout;
  };

  [[nodiscard]] Operand trace(int product, int input, OwnLayout own_layout) const;

  const graph::Topology& graph_;
  std::unordered_map<int, std::array<Operand, 2>> operands_;
};

/// Every slot of the task is bound.
void run_product(const Plan& plan, const ProductTask& task, const std::vector<Binding>& bindings);

/// For `explain`.
std::string headline(const ProductTask& task);
std::int64_t bytes_moved(const ProductTask& task);

}  // namespace lanefuse::fusion
