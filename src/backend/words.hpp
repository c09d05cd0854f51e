#pragma once

// Records scalars of any type as one or two u32, the lower first.

#include "lang/expr.hpp"

namespace lanefuse::backend {

lang::Exprs to_words(lang::Expr value);
lang::Expr from_words(ir::Type type, const lang::Exprs& words);

}  // namespace lanefuse::backend
