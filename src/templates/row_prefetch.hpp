#pragma once

// Where the Row template asks for the rows to come. `lead_of` says for which accesses.

#include "templates/evaluator.hpp"
#include "templates/row_steps.hpp"

namespace lanefuse::templates {

/// On a GPU the whole group shares out the batch after the one that starts at row `first`.
void prefetch_next_batch(const Frame& frame, const RowSteps& steps, Expr first, Expr end);

/// On SIMD cores each run asks for its like in a later row.
void prefetch_along(const RowSteps& steps, int dimension, const PointEvaluator& run);

/// A burst of requests would stall a core, so passes share the rows by how long they take.
void prefetch_during(const Pass& pass, const Stage& stage, const RowSteps& steps,
                     std::span<const PointEvaluator> rows);

}  // namespace lanefuse::templates
