#pragma once

// Most items are far from the edges that a kernel tests for, as in `i < n` or `max(x - 1, 0)`. For
// those the tests can go, and with them the masks.

#include "devices/vc4/compiler/lowering/polynomial.hpp"

namespace lanefuse::vc4::compiler {

/// Only for items from `begin` up to `end` along a dimension do the tests come out as assumed.
struct Edge {
  int dimension = 0;
  /// Otherwise an end.
  bool is_begin = false;
  /// In terms of the parameters. It is compared as `type`, and then `offset` is added.
  Polynomial limit;
  DType type = int32;
  std::int32_t offset = 0;
};

/// Replaces the tests of global ids against parameters and constants by their likeliest results.
std::vector<Edge> assume_interior(ir::Function& kernel);

/// The global ids, as two i32, that lie within all the edges.
struct IdRange {
  lang::Expr begin;
  lang::Expr end;
};
IdRange record_interior(std::span<const Edge> edges, int dimension);

}  // namespace lanefuse::vc4::compiler
