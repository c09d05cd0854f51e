#pragma once

#include "api/handles.hpp"

namespace lanefuse::ops {

/// `x[mask]`: the bools of `mask` choose among the leading axes of `x`, which become one.
api::Value select_by_mask(const api::Call& call, api::Value x, api::Value mask);

}  // namespace lanefuse::ops
