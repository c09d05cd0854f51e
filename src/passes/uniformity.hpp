#pragma once

// Which items agree on each value and each jump, and how values step from lane to lane.

#include <optional>
#include <vector>

#include "ir/function.hpp"

namespace lanefuse::passes {

/// The largest set of items that is sure to agree, counting only those that run an instruction in
/// the same trip of each loop.
enum class Uniformity : std::uint8_t { Launch, Group, Subgroup, Varying };

struct Shape {
  Uniformity uniformity = Uniformity::Launch;
  /// If not 0, each running lane holds one base plus its lane number times this. Pointers step in
  /// bytes. The base is as wide as an address, so it need not fit the value's type.
  std::int64_t stride = 0;
  /// The lanes follow the stride only modulo the type's range.
  bool wraps = false;
  /// It was widened from a value that wraps: it follows the stride where that one did not wrap.
  bool guarded = false;

  [[nodiscard]] bool is_uniform() const { return uniformity != Uniformity::Varying; }
  [[nodiscard]] bool is_strided() const { return stride != 0; }
  friend bool operator==(const Shape&, const Shape&) = default;
};

/// How items pass through a construct.
struct Flow {
  Uniformity uniformity = Uniformity::Launch;
  /// A jump inside it goes to a construct around it.
  bool escaped = false;
  /// Items may arrive at its end, or back at its start, from several places or in different trips.
  bool exits_differ = false;
  bool repeats_differ = false;

  /// Lanes may part inside it, so its jumps must be made with masks.
  [[nodiscard]] bool diverges() const { return uniformity == Uniformity::Varying; }
};

/// For a function without variables or early returns. Only `lane_id` starts a stride, and a private
/// allocation counts as one for the subgroup: see `place_items` and `spread_private_memory`.
class UniformityAnalysis {
 public:
  explicit UniformityAnalysis(const ir::Function& function);

  [[nodiscard]] const Shape& shape(ir::Value value) const { return shapes_[value.id]; }
  [[nodiscard]] const Flow& flow(ir::Label label) const { return flows_[label]; }
  /// The value of an integer constant that is small enough to scale a stride.
  [[nodiscard]] std::optional<std::int64_t> factor(ir::Value value) const {
    return factors_[value.id];
  }

 private:
  void survey(const ir::Region& region, std::vector<std::array<bool, 2>>& jumped);
  void visit(const ir::Region& region);
  void visit_construct(const ir::Instruction& construct);
  void visit_jump(const ir::Instruction& jump);
  void join(ir::Value receiver, Shape incoming);
  void lower(ir::Label label, Uniformity uniformity);
  [[nodiscard]] Shape result_shape(const ir::Instruction& instruction) const;
  [[nodiscard]] std::optional<std::int64_t> stride_of(const ir::Instruction& instruction) const;
  [[nodiscard]] Shape strided_shape(const ir::Instruction& instruction) const;

  int address_bytes_;
  std::vector<Shape> shapes_;
  /// Whether anything has yet flowed into a result or an argument.
  std::vector<bool> reached_;
  std::vector<std::optional<std::int64_t>> factors_;
  std::vector<Flow> flows_;
  std::vector<const ir::Instruction*> open_;
  bool changed_ = false;
};

}  // namespace lanefuse::passes
