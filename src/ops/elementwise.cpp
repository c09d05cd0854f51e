#include "ops/elementwise.hpp"

#include <algorithm>

#include "api/host_numbers.hpp"
#include "array/primitives.hpp"
#include "array/types.hpp"

namespace lanefuse::ops {

namespace {

DType common_type(const Call& call, Domain domain, const Values& arrays,
                  std::initializer_list<Operand*> operands) {
  if (domain == Domain::Truth) return bool_;
  // Numbers passed to a compiled function decide the type only where there is no other array.
  const auto is_true_array = [](const Value& x) {
    return x.node && !api::HostNumbers::contains(x);
  };
  const bool any_true_array = std::ranges::any_of(arrays, is_true_array);
  const auto decides = [&](const Value& x) {
    return any_true_array ? is_true_array(x) : x.node != nullptr;
  };
  const bool any_float = std::ranges::any_of(
      arrays, [&](const Value& x) { return decides(x) && is_floating(x.dtype()); });
  // What they give alone, as in `1 / n`, must lose no digits either.
  const bool numbers_alone = !any_true_array && std::ranges::any_of(arrays, decides);
  const DType least_float = numbers_alone ? api::HostNumbers::floating_type() : float32;
  if (domain == Domain::Float && !any_float) return least_float;
  DType type = bool_;
  for (const Value& array : arrays) {
    if (decides(array) && is_floating(array.dtype()) == any_float) {
      type = graph::promote(call, type, array.dtype());
    }
  }
  for (const Value& number : arrays) {
    if (!number.node || decides(number)) continue;
    if (is_floating(number.dtype())) type = graph::floating(type);
    if (type == bool_) type = number.dtype();
  }
  for (const Operand* operand : operands) {
    if (operand->scalar) type = graph::promote(type, *operand->scalar);
  }
  if (type == bool_ && (domain == Domain::Number || domain == Domain::Integer)) {
    call.fail<TypeError>("bool is not a number; convert with astype, or use a logical function");
  }
  if (is_floating(type) && (domain == Domain::Bitwise || domain == Domain::Integer)) {
    call.fail<TypeError>("it works on integers, not on {}; convert with astype", to_string(type));
  }
  return numbers_alone && is_floating(type) ? std::max(type, least_float) : type;
}

/// So that `1 - rate` adapts as `rate` does. An integer could wrap unchecked, so it keeps its type.
Array result_of(bool host_numbers_alone, Value result) {
  if (host_numbers_alone && is_floating(result.dtype())) api::HostNumbers::add(result);
  return api::wrap(std::move(result));
}

}  // namespace

bool is_host_number(const Operand& operand) {
  return operand.scalar || api::HostNumbers::contains({detail::ArrayAccess::node(operand.array)});
}

void broadcast_together(const Call& call, Values& values) {
  Shape shape = values.front().shape();
  for (const Value& value : values) {
    if (value.shape() != shape) shape = graph::broadcast_shapes(call, shape, value.shape());
  }
  for (Value& value : values) value = graph::broadcast(std::move(value), shape);
}

Values harmonise(const Call& call, Domain domain, std::initializer_list<Operand*> operands,
                 runtime::Context* context) {
  Values values;
  values.reserve(operands.size());
  const Value* first = nullptr;
  for (Operand* operand : operands) {
    values.push_back(operand->scalar ? Value{} : api::unwrap(call, std::move(operand->array)));
    if (operand->scalar) continue;
    if (first == nullptr) first = &values.back();
    api::require_same_device(call, *first, values.back());
  }
  if (first != nullptr) context = &first->context();
  if (context == nullptr) {
    call.fail<TypeError>("every operand is a host number; make one an array with lf::asarray");
  }

  const DType type = common_type(call, domain, values, operands);
  const Shape shape = first != nullptr ? first->shape() : Shape{};
  auto value = values.begin();
  for (const Operand* operand : operands) {
    if (!operand->scalar) {
      *value = graph::cast(api::HostNumbers::adapt(std::move(*value), type), type);
    } else if (domain == Domain::Truth) {
      *value =
          graph::constant(graph::to_double(*operand->scalar) != 0 ? 1 : 0, shape, type, *context);
    } else {
      *value =
          graph::constant(graph::scalar_bits(call, *operand->scalar, type), shape, type, *context);
    }
    ++value;
  }
  broadcast_together(call, values);
  return values;
}

Value apply_exactly(std::string_view name, Values inputs, Formula formula) {
  std::vector<DType> types(inputs.size());
  std::ranges::transform(inputs, types.begin(), &Value::dtype);
  graph::ScalarFunctionRef function = graph::builtin_function(
      name, types,
      [&](std::span<const Expr> arguments) { return lang::Exprs{formula(arguments)}; });
  return std::move(graph::map({std::move(function)}, std::move(inputs)).front());
}

Value apply_formula(std::string_view name, Values inputs, Formula formula) {
  if (inputs.front().dtype() != float16) return apply_exactly(name, std::move(inputs), formula);
  return apply_exactly(name, std::move(inputs), [&](std::span<const Expr> halves) {
    lang::Exprs floats;
    for (const Expr half : halves) floats.push_back(cast(float32, half));
    const Expr result = formula(floats);
    return result.type().is_float() ? cast(float16, result) : result;
  });
}

Array unary(std::string_view name, Domain domain, const Input& x, Expr (*formula)(Expr)) {
  Operand operand(std::move(x.array));
  const bool on_host = is_host_number(operand);
  const Sparsity sparsity({&operand});
  Value dense = apply_formula(name, harmonise({name, x.caller}, domain, {&operand}),
                              [&](std::span<const Expr> in) { return formula(in[0]); });
  return result_of(on_host, sparsity.apply(std::move(dense)));
}

Array binary(std::string_view name, Domain domain, Operand& a, Operand& b,
             Expr (*formula)(Expr, Expr), Zeros zeros) {
  const bool on_host = is_host_number(a) && is_host_number(b);
  const Sparsity sparsity({&a, &b}, zeros);
  Value dense = apply_formula(name, harmonise({name, b.caller}, domain, {&a, &b}),
                              [&](std::span<const Expr> in) { return formula(in[0], in[1]); });
  return result_of(on_host, sparsity.apply(std::move(dense)));
}

}  // namespace lanefuse::ops
