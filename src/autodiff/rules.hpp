#pragma once

// One rule for each primitive. It adds to the cotangents of an entry's inputs, given those of its
// results, of which at least one is not zero. Rules build graphs of the same primitives, so their
// results can be differentiated in turn.

#include "autodiff/arithmetic.hpp"
#include "autodiff/backward.hpp"

namespace lanefuse::autodiff {

void apply_rule(Backward& backward, const Entry& entry, const Values& cotangents);

void map_rule(Backward& backward, const Entry& entry, const Values& cotangents);
void view_rule(Backward& backward, const Entry& entry, Value cotangent);
void reduce_rule(Backward& backward, const Entry& entry, const Values& cotangents);
void scan_rule(Backward& backward, const Entry& entry, const Values& cotangents);
void gather_rule(Backward& backward, const Entry& entry, Value cotangent);
void histogram_rule(Backward& backward, const Entry& entry, const Values& cotangents);
void sort_rule(Backward& backward, const Entry& entry, Value cotangent);
void product_rule(Backward& backward, const Entry& entry, Value cotangent);

/// The cotangent of one input of a Map node.
Value input_cotangent(const Call& call, const Entry& map, int input, const Values& cotangents);
/// 1 where `x` is its `extreme`, or is a NaN that made it one, and else 0; at least float32.
Value ties(Value x, Value extreme);
/// `cotangent / count` where `tie` is not 0.
Value share_of(Value cotangent, Value tie, Value count);

}  // namespace lanefuse::autodiff
