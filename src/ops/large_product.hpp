#pragma once

#include "api/handles.hpp"

namespace lanefuse::ops {

/// Whether `left @ right` reuses its operands enough to repay a kernel of its own.
bool is_large_product(const api::Call& call, const api::Value& left, const api::Value& right);

/// For operands whose shapes multiply.
api::Value large_product(const api::Call& call, api::Value left, api::Value right);

}  // namespace lanefuse::ops
