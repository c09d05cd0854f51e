#pragma once

// What both schedules of the generated matrix product do to their tile.

#include "lang/flow.hpp"
#include "templates/matmul.hpp"

namespace lanefuse::templates {

/// The most products that a total takes in turn before it is added to the total of such runs.
inline constexpr int longest_run = 256;
/// Keeps items that stage along the depth in different banks of local memory.
inline constexpr int bank_padding = 2;

class MatmulTile {
 public:
  using Expr = lang::Expr;
  /// One item's totals, row by row. Its rows and columns are interleaved with other items'.
  using Block = std::vector<lang::Var>;

  /// The rows of the left operand that the tile needs, or the columns of the right.
  struct Operand {
    MatmulStructure::Unit unit = MatmulStructure::Unit::None;
    Expr pointer;
    /// How many there are from the tile's first to the matrix's last.
    Expr remaining;
    Expr outer_stride;
    Expr depth_stride;
  };

  /// A part of an operand in local memory.
  struct Panel {
    Expr pointer;
    int outer_stride = 1;
    int depth_stride = 1;
  };

  /// Positions from `first`, which may run past the edge of the matrix.
  struct Span {
    Expr first;
    Expr count;
  };

  /// Declares the kernel's parameters, and finds the group's tile.
  explicit MatmulTile(const MatmulStructure& structure);

  [[nodiscard]] const MatmulStructure& structure() const { return structure_; }
  [[nodiscard]] Expr index(std::int64_t value) const;
  [[nodiscard]] Expr depth() const { return depth_; }
  [[nodiscard]] const Operand& left() const { return left_; }
  [[nodiscard]] const Operand& right() const { return right_; }
  [[nodiscard]] Expr item() const { return item_; }

  [[nodiscard]] Expr allocate(int count, std::string name) const;
  /// The whole group copies a part of `from`, with zeros past its edges. Neighbouring items,
  /// `width` of them, read along memory; the counts are rounded up to what the group covers at
  /// once.
  void stage(const Operand& from, Span outer, Span depth, const Panel& to, int width) const;

  [[nodiscard]] Block zeros() const;
  /// Adds the products at depth `k` of the panels, taking the left one from `first_row`.
  void accumulate(const Block& block, const Panel& left, const Panel& right, Expr first_row,
                  Expr k) const;
  /// Stores what lies inside the result of a block that starts at that row and column of the tile.
  void write(const lang::Exprs& totals, Expr first_row, Expr first_column) const;

 private:
  Expr number(std::string name) const;
  Operand declare(const std::string& name, MatmulStructure::Unit unit, Expr pointer) const;

  const MatmulStructure& structure_;
  Expr depth_;
  Operand left_;
  Operand right_;
  Expr result_;
  Expr columns_;
  Expr item_;
  Expr item_row_;
  Expr item_column_;
};

/// For SIMD cores: one subgroup sweeps its blocks over a large tile, whose totals stay in the
/// cache.
void multiply_in_panels(const MatmulTile& tile);
/// For GPUs: the items' blocks cover the tile at once.
void multiply_in_steps(const MatmulTile& tile);

}  // namespace lanefuse::templates
