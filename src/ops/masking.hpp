#pragma once

#include "api/handles.hpp"

namespace lanefuse::ops {

/// For an operation whose result's shape depends on the data.
void refuse_tracing(const api::Call& call, std::string_view remedy);

/// The row-major positions of the elements that are not zero. Only their count is evaluated.
api::Value true_positions(const api::Call& call, api::Value condition);

/// `x[mask]`: the bools of `mask` choose among the leading axes of `x`, which become one.
api::Value select_by_mask(const api::Call& call, api::Value x, api::Value mask);

}  // namespace lanefuse::ops
