#pragma once

#include <span>

#include "passes/substitution.hpp"

namespace lanefuse::vc4::compiler {

/// Which pointers may reach the same memory.
class Aliasing {
 public:
  /// `overlaps` is as `compile` takes it.
  Aliasing(const ir::Function& function, std::span<const int> overlaps);

  [[nodiscard]] bool may_alias(ir::Value a, ir::Value b) const {
    return a.type.space == b.type.space && (reaches_[a].memory & reaches_[b].memory) != 0;
  }
  /// Whether anything in the function may write where it points.
  [[nodiscard]] bool may_be_written(ir::Value pointer) const {
    return (reaches_[pointer].memory & written_[static_cast<int>(pointer.type.space)]) != 0;
  }

 private:
  /// A bit for each buffer or allocation that can be written, shared when there are too many.
  struct Reach {
    std::uint64_t memory = 0;
    /// For a pointer into a table, what its entries reach.
    std::uint64_t entries = 0;
  };

  void visit(const ir::Instruction& instruction);
  void join(ir::Value receiver, Reach more);

  passes::ValueMap<Reach> reaches_;
  /// A batch's transfer names its address by a cast of the pointer.
  passes::ValueMap<ir::Value> uncast_;
  std::vector<const ir::Instruction*> constructs_;
  std::array<std::uint64_t, 5> written_ = {};
  int next_region_ = 0;
  bool has_grown_ = false;
};

}  // namespace lanefuse::vc4::compiler
