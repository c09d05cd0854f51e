#pragma once

// C's scalars and vectors as IR values.

#include "lang/flow.hpp"
#include "lang/vectors.hpp"

namespace lanefuse::clc {

using lang::Expr;

/// OpenCL's size_t and ptrdiff_t.
DType size_type();
DType difference_type();

/// The integers as wide as the lanes of `type`.
ir::Type unsigned_like(ir::Type type);
ir::Type signed_like(ir::Type type);

Expr undefined(ir::Type type, std::string name = {});

/// As a cast in C, among numbers, bools and pointers. A scalar fills a vector.
Expr convert(ir::Type type, Expr value);
/// Keeps the bytes. Three lanes take the room of four.
Expr reinterpret(ir::Type type, Expr value);

/// What a comparison gives in C: 1 for a true scalar, and all ones in each true lane.
Expr from_truth(ir::Type type, Expr truth);
/// What selects in C: a scalar that is not zero, or each lane's highest bit.
Expr selects(Expr mask);

/// An integer or a bool, as pointer arithmetic takes it.
Expr as_index(Expr value);
Expr offset_by(Expr pointer, std::int64_t bytes);

}  // namespace lanefuse::clc
