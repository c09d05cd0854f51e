#pragma once

#include <vector>

#include <lanefuse/array.hpp>

/// Counter-based random numbers (Threefry-2x32, 20 rounds). Each element depends only on the key
/// and its own row-major position, so the same key gives the same array, on the key's device. Use a
/// key once, and `split` or `fold_in` to get more.
namespace lanefuse::random {

/// A key is an array, so it can be an argument of a compiled function.
LANEFUSE_API Array key(std::uint64_t seed, const Device& device = default_device());
/// `count` independent keys.
LANEFUSE_API std::vector<Array> split(Input key, Integer count = 2);
/// An independent key for each value of an integer, such as a step number.
LANEFUSE_API Array fold_in(Input key, Operand data);

/// Uniform over an unsigned type.
LANEFUSE_API Array bits(Input key, const Shape& shape, DType type = uint32);
/// Uniform on [0, 1).
LANEFUSE_API Array uniform(Input key, const Shape& shape, DType type = float32);
/// Normal, with mean 0 and variance 1.
LANEFUSE_API Array normal(Input key, const Shape& shape, DType type = float32);
/// Uniform from `low` up to but not including `high`.
LANEFUSE_API Array integers(Input key, const Shape& shape, std::int64_t low, std::int64_t high,
                            DType type = int64);
/// True with the given probability.
LANEFUSE_API Array bernoulli(Input key, const Shape& shape, Operand probability);

}  // namespace lanefuse::random
