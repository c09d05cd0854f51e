#include <array>
#include <cmath>
#include <numbers>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/random.hpp>

#include "array/primitives.hpp"
#include "array/types.hpp"
#include "ops/elementwise.hpp"
#include "ops/repetitions.hpp"

namespace lanefuse::random {

using namespace ops;
using ir::Op;

namespace {

/// Counters of derived keys have this bit set, so that no array drawn from a key reveals them.
constexpr std::uint64_t derived_key = std::uint64_t{1} << 63;
constexpr std::uint64_t split_key = derived_key | std::uint64_t{1} << 62;

/// Threefry-2x32-20 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"). It needs only
/// 32-bit additions and rotations, which every device is good at. The low halves are word 0.
Expr threefry(Expr key, Expr counter) {
  constexpr std::array rotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr std::uint32_t parity = 0x1bd11bda;
  const Expr key_low = cast(uint32, key);
  const Expr key_high = cast(uint32, key >> 32);
  const std::array schedule = {key_low, key_high, key_low ^ key_high ^ parity};
  Expr x = cast(uint32, counter) + key_low;
  Expr y = cast(uint32, counter >> 32) + key_high;
  for (int round = 0; round < 20; ++round) {
    const int distance = rotations[round % rotations.size()];
    x = x + y;
    y = ((y << distance) | (y >> (32 - distance))) ^ x;
    if (round % 4 != 3) continue;
    const int injection = round / 4 + 1;
    x = x + schedule[injection % 3];
    y = y + (schedule[(injection + 1) % 3] + injection);
  }
  return cast(uint64, x) | (cast(uint64, y) << 32);
}

Value key_value(const Call& call, const Input& key) {
  Value value = api::unwrap(call, key);
  if (value.dtype() != uint64 || value.rank() != 0) {
    call.fail<TypeError>("an array of {} and shape {} is not a key; make one with lf::random::key",
                         to_string(value.dtype()), to_string(value.shape()));
  }
  return value;
}

Value hashed(Value key, Value counters) {
  key = graph::broadcast(std::move(key), counters.shape());
  return apply_exactly("random", {std::move(key), std::move(counters)},
                       [](std::span<const Expr> x) { return threefry(x[0], x[1]); });
}

/// 64 random bits for each position.
Value words(const Call& call, Value key, const Shape& shape) {
  graph::check_shape(call, shape);
  Value counters = graph::iota(graph::element_count(shape), uint64, key.context());
  return hashed(std::move(key), graph::reshape(std::move(counters), shape));
}

Value derived(const Value& key, std::uint64_t counter) {
  return hashed(key, graph::constant(counter, {}, uint64, key.context()));
}

/// On [0, 1), from the top of `bits`, using no more of them than the type holds exactly.
Expr unit_interval(Expr bits, DType type) {
  const int digits = type == float16 ? 11 : type == float32 ? 24 : 53;
  const Expr whole = bits >> (8 * itemsize(bits.dtype()) - digits);
  const DType wide = type == float64 ? float64 : float32;
  return cast(type,
              cast(wide, cast(type == float64 ? int64 : int32, whole)) * std::ldexp(1.0, -digits));
}

Expr box_muller(Expr first, Expr second, DType type) {
  const Expr radius = op1<Op::Sqrt>(-2 * op1<Op::Log>(1 - unit_interval(first, type)));
  return radius * op1<Op::Cos>(unit_interval(second, type) * (2 * std::numbers::pi));
}

void require_floating(const Call& call, const Value& key, DType type) {
  if (!is_floating(type)) call.fail<TypeError>("it makes floats, not {}", to_string(type));
  api::require_support(call, key.context(), type);
}

}  // namespace

Array key(std::uint64_t seed, const Device& device) { return full({}, seed, uint64, device); }

std::vector<Array> split(Input key, Integer count) {
  const Call call{"random::split", key.caller};
  const Value parent = key_value(call, key);
  if (count < 0) call.fail<InvalidArgument>("cannot make {} keys", std::int64_t{count});
  check_repetitions(call, count, "keys");
  Values keys;
  for (std::int64_t k = 0; k < count; ++k) keys.push_back(derived(parent, split_key | k));
  return api::wrap(std::move(keys));
}

Array fold_in(Input key, Operand data) {
  const Call call{"random::fold_in", key.caller};
  const Value parent = key_value(call, key);
  Value number = harmonise(call, Domain::Integer, {&data}, &parent.context()).front();
  api::require_same_device(call, parent, number);
  if (number.rank() != 0) {
    call.fail<ShapeError>("it takes one integer, not shape {}", to_string(number.shape()));
  }
  return api::wrap(hashed(derived(parent, derived_key), graph::cast(std::move(number), uint64)));
}

Array bits(Input key, const Shape& shape, DType type) {
  const Call call{"random::bits", key.caller};
  if (!is_unsigned_integer(type)) {
    call.fail<TypeError>("it makes unsigned integers, not {}", to_string(type));
  }
  return api::wrap(graph::cast(words(call, key_value(call, key), shape), type));
}

Array uniform(Input key, const Shape& shape, DType type) {
  const Call call{"random::uniform", key.caller};
  Value source = key_value(call, key);
  require_floating(call, source, type);
  return api::wrap(apply_exactly(
      fmt::format("uniform_{}", to_string(type)), {words(call, std::move(source), shape)},
      [&](std::span<const Expr> x) { return unit_interval(x[0], type); }));
}

Array normal(Input key, const Shape& shape, DType type) {
  const Call call{"random::normal", key.caller};
  const Value source = key_value(call, key);
  require_floating(call, source, type);
  Values inputs = {words(call, source, shape)};
  if (type == float64) inputs.push_back(words(call, derived(source, derived_key | 1), shape));
  Value drawn = apply_exactly("normal", std::move(inputs), [](std::span<const Expr> x) {
    return x.size() == 2 ? box_muller(x[0], x[1], float64)
                         : box_muller(x[0], cast(uint32, x[0]), float32);
  });
  return api::wrap(graph::cast(std::move(drawn), type));
}

Array integers(Input key, const Shape& shape, std::int64_t low, std::int64_t high, DType type) {
  const Call call{"random::integers", key.caller};
  const Value source = key_value(call, key);
  if (!is_integer(type)) call.fail<TypeError>("it makes integers, not {}", to_string(type));
  if (low >= high) call.fail<InvalidArgument>("no integer is at least {} and below {}", low, high);
  graph::scalar_bits(call, low, type);
  graph::scalar_bits(call, high - 1, type);
  Value random = words(call, source, shape);
  const auto number = [&](std::uint64_t value) {
    return graph::constant(value, shape, uint64, source.context());
  };
  // Scaling 64 bits leaves a bias of at most the span over 2^64.
  Value drawn = apply_exactly(
      "integers", {std::move(random), number(static_cast<std::uint64_t>(high) - low), number(low)},
      [](std::span<const Expr> x) { return op2<Op::MulHi>(x[0], x[1]) + x[2]; });
  return api::wrap(graph::cast(std::move(drawn), type));
}

Array bernoulli(Input key, const Shape& shape, Operand probability) {
  const Call call{"random::bernoulli", key.caller};
  if (probability.scalar) {
    const double chance = graph::to_double(*probability.scalar);
    if (std::isnan(chance) || chance < 0 || chance > 1) {
      call.fail<InvalidArgument>("probability {} is not between 0 and 1", chance);
    }
  } else {
    // Broadcasting the draws instead would repeat them.
    const Shape given = api::unwrap(call, Array(probability.array)).shape();
    if (graph::broadcast_shapes(call, given, shape) != shape) {
      call.fail<ShapeError>("probabilities of shape {} do not fit shape {}", to_string(given),
                            to_string(shape));
    }
  }
  graph::check_shape(call, shape);
  Operand drawn(uniform(api::wrap(key_value(call, key)), shape));
  return binary("random::bernoulli", Domain::Float, drawn, probability, op2<Op::Lt>);
}

}  // namespace lanefuse::random
