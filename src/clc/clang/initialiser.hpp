#pragma once

#include <vector>

#include "clc/clang/unit.hpp"

namespace lanefuse::clc {

/// An initialiser with its braces taken away.
struct Initialiser {
  struct Piece {
    std::int64_t offset;
    /// A scalar, a vector, a string or a whole struct. It overrides earlier pieces.
    const clang::Expr* value;
  };

  Initialiser(Unit& unit, const clang::Expr& whole) { add(unit, &whole, 0); }

  std::vector<Piece> pieces;
  /// Something that no piece covers is to be zero.
  bool has_gaps = false;

 private:
  void add(Unit& unit, const clang::Expr* part, std::int64_t offset);
  void add_list(Unit& unit, const clang::InitListExpr& list, std::int64_t offset);
};

}  // namespace lanefuse::clc
