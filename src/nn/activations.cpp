// An activation with a branch is one formula, so that its derivative takes the same branch and
// never meets an infinity from the other.

#include "nn/activations.hpp"

#include <lanefuse/elementwise.hpp>
#include <lanefuse/grad.hpp>
#include <lanefuse/random.hpp>
#include <lanefuse/reduction.hpp>

#include "array/types.hpp"
#include "ops/elementwise.hpp"

namespace lanefuse::nn {

using namespace ops;
using ir::Op;
using Arguments = std::span<const Expr>;

namespace {

/// With float16 computed in float32, and the greatest element of each line moved to 0.
Array shifted(const Call& call, const Array& x, const ReduceOptions& line) {
  graph::axis_set(call, line.axes, x.ndim());
  const Array wide = x.astype(std::max(x.dtype(), float32));
  return x.size() == 0 ? wide : wide - max(stop_gradient(wide), line);
}

Array with_two_numbers(std::string_view name, const Input& x, Operand& a, Operand& b,
                       Formula formula) {
  Operand value(std::move(x.array));
  return api::wrap(
      apply_formula(name, harmonise({name, x.caller}, Domain::Float, {&value, &a, &b}), formula));
}

}  // namespace

Array relu(Input x) {
  return unary("nn::relu", Domain::Float, x, [](Expr v) { return select(v <= 0, 0, v); });
}

Array threshold(Input x, Operand limit, Operand value) {
  return with_two_numbers("nn::threshold", x, limit, value,
                          [](Arguments in) { return select(in[0] <= in[1], in[2], in[0]); });
}

Array hard_tanh(Input x, Operand low, Operand high) {
  if (low.scalar && high.scalar && graph::to_double(*low.scalar) > graph::to_double(*high.scalar)) {
    Call{"nn::hard_tanh", x.caller}.fail<InvalidArgument>(
        "the low limit {} is above the high limit {}", graph::to_double(*low.scalar),
        graph::to_double(*high.scalar));
  }
  return with_two_numbers("nn::hard_tanh", x, low, high, [](Arguments in) {
    return select(in[0] < in[1], in[1], select(in[0] > in[2], in[2], in[0]));
  });
}

Array elu(Input x, Operand alpha) {
  Operand value(std::move(x.array));
  alpha.caller = x.caller;
  return binary("nn::elu", Domain::Float, value, alpha,
                [](Expr v, Expr scale) { return select(v <= 0, scale * op1<Op::Expm1>(v), v); });
}

Array safe_sqrt(Input x) {
  return unary("nn::safe_sqrt", Domain::Float, x,
               [](Expr v) { return select(v == 0, 0, op1<Op::Sqrt>(v)); });
}

Array log_sigmoid(Input x) {
  return -logaddexp(-floats({"nn::log_sigmoid", x.caller}, std::move(x.array)), 0);
}

Array softmax(Input x, Integer axis) {
  const Call call{"nn::softmax", x.caller};
  const Array scores = floats(call, std::move(x.array));
  const ReduceOptions line{.axes = {axis}, .keepdims = true};
  const Array powers = exp(shifted(call, scores, line));
  return (powers / sum(powers, line)).astype(scores.dtype());
}

Array log_softmax(const Call& call, Array x, Integer axis) {
  const Array scores = floats(call, std::move(x));
  const ReduceOptions line{.axes = {axis}, .keepdims = true};
  const Array gaps = shifted(call, scores, line);
  return (gaps - log(sum(exp(gaps), line))).astype(scores.dtype());
}

Array log_softmax(Input x, Integer axis) {
  return log_softmax({"nn::log_softmax", x.caller}, std::move(x.array), axis);
}

Array dropout(Input x, double probability, Input key) {
  const Call call{"nn::dropout", x.caller};
  check_probability(call, probability);
  const Array values = floats(call, std::move(x.array));
  const Array dropped = random::bernoulli(
      {on_device_of(call, std::move(key.array), values), x.caller}, values.shape(), probability);
  const double scale = probability < 1 ? 1 / (1 - probability) : 0;
  // The scale alone may be too large for float16.
  return where(dropped, 0, values.astype(std::max(values.dtype(), float32)) * scale)
      .astype(values.dtype());
}

}  // namespace lanefuse::nn
