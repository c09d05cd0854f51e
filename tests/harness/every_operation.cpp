#include "harness/every_operation.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include <gtest/gtest.h>

#include "backend/limits.hpp"
#include "harness/launch.hpp"
#include "harness/ulps.hpp"
#include "ir/evaluate.hpp"

namespace lanefuse::test {

namespace {

using ir::Bits;
using ir::Op;
using lang::Expr;

struct Operation {
  Op op;
  DType result;
  ir::LaneFunction reference;
};

std::vector<Operation> operations_on(DType type, const backend::Traits& traits) {
  std::vector<Operation> all;
  for (const ir::OpInfo& each : ir::all_ops()) {
    if (const ir::LaneFunction reference = ir::lane_function(each.op, type)) {
      all.push_back({each.op, each.rule == ir::Rule::Compare ? bool_ : type, reference});
    }
  }
  for (const DType to : all_types) {
    if (supports(traits, to)) all.push_back({Op::Cast, to, ir::cast_function(type, to)});
  }
  return all;
}

ir::Function applying(const std::vector<Operation>& operations, DType type) {
  return record_kernel([&] {
    const Expr in = buffer_parameter("in");
    const Expr out = buffer_parameter("out");
    const Expr item = lang::query(Op::GlobalId, int64);
    lang::Exprs operands;
    for (int k = 0; k < 3; ++k) operands.push_back(load(type, advance(in, item * 3 + k, uint64)));
    Expr place = item * operations.size();
    for (const Operation& each : operations) {
      const auto used = std::span(operands).first(info(each.op).operands);
      store(advance(out, place, uint64),
            lang::builder().emit(each.op, each.result, values_of(used)));
      place = place + 1;
    }
  });
}

bool agrees(DType type, Bits got, Bits due, double limit) {
  if (got == due || !is_floating(type)) return got == due;
  return ulps_apart(type, ir::float_value(type, got), ir::float_value(type, due)) <= limit;
}

Bits rounded_twice(DType type, const Bits* operands) {
  const Bits product = ir::lane_function(Op::Mul, type)(operands[0], operands[1], 0);
  return ir::lane_function(Op::Add, type)(product, operands[2], 0);
}

/// Whether the traits leave open what an operation does with this number, or whether it gives it.
bool is_beyond(const backend::Traits& traits, DType type, Bits bits) {
  if (!is_floating(type)) return false;
  const double value = ir::float_value(type, bits);
  const bool is_denormal = type == float32 && value != 0 && std::abs(value) < FLT_MIN;
  return (!traits.has_nan && !std::isfinite(value)) || (!traits.has_denormals && is_denormal);
}

/// OpenCL's limits for a device that rounds towards zero, whose zeros may also lose their sign.
bool agrees_truncated(const Operation& each, DType type, const Bits* from, Bits got, Bits due,
                      double limit) {
  if (!is_floating(each.result)) return false;
  const double value = ir::float_value(each.result, got);
  const double exact = ir::float_value(each.result, due);
  if (each.op == Op::Mad) {
    const auto in = [&](int k) { return ir::float_value(type, from[k]); };
    return !std::isfinite(ir::float_value(type, rounded_twice(type, from))) ||
           std::abs(value - exact) <= 0x1p-22 * (std::abs(in(0) * in(1)) + std::abs(in(2)));
  }
  // OpenCL sets it no limit, and near its zeros only an absolute one can be had.
  if (each.op == Op::Lgamma && std::abs(exact) < 1)
    return ulps_apart(type, 1 + value - exact, 1) <= limit;
  const bool rounds = each.op == Op::Add || each.op == Op::Sub || each.op == Op::Mul ||
                      each.op == Op::Fma || each.op == Op::Cast;
  if (each.op == Op::Div || each.op == Op::Sqrt) limit = 3;
  return value == exact || ulps_apart(each.result, value, exact) <= (rounds ? 1 : limit);
}

void expect_right_on(DType type, backend::Device& device, double (*ulp_limit)(Op)) {
  const backend::Traits& traits = device.traits();
  const std::vector<Operation> operations = operations_on(type, traits);
  const Trial trial = operations_trial(type, {}, traits);
  const std::vector<Bits> in = from_bytes<Bits>(trial.arguments[0]);
  const std::vector<Bits> out = from_bytes<Bits>(run_ir(device, trial)[1]);
  int failures = 0;
  for (std::size_t i = 0; i < out.size() && failures < 10; ++i) {
    const Operation& each = operations[i % operations.size()];
    const Bits* from = &in[i / operations.size() * 3];
    const Bits due = each.reference(from[0], from[1], from[2]);
    const double limit = has(each.op, ir::Library) ? ulp_limit(each.op) : 0;
    if (agrees(each.result, out[i], due, limit) || is_beyond(traits, each.result, due) ||
        std::any_of(from, from + info(each.op).operands,
                    [&](Bits bits) { return is_beyond(traits, type, bits); })) {
      continue;
    }
    if (!traits.rounds_to_nearest && agrees_truncated(each, type, from, out[i], due, limit))
      continue;
    if (each.op == Op::Mad && !traits.has_fma &&
        agrees(type, out[i], rounded_twice(type, from), 0)) {
      continue;
    }
    ++failures;
    ADD_FAILURE() << info(each.op).name << " of " << type << std::hex << " " << from[0] << ", "
                  << from[1] << " gives " << each.result << " " << out[i] << ", not " << due;
  }
}

}  // namespace

std::vector<Bits> awkward_values(DType type) {
  if (type == bool_) return {0, 1};
  std::vector<Bits> values = {ir::lowest_bits(type), ir::highest_bits(type),
                              ir::highest_bits(type) - 1, 1};
  // The last rounds to float32 wrongly by way of float64.
  for (const std::int64_t number :
       {0LL, 1LL, -1LL, 2LL, 7LL, 8LL, -9LL, 33LL, -129LL, 255LL, 2049LL, 65520LL, -2147483647LL,
        0x1234567890abcdefLL, 0x1000001000000001LL}) {
    values.push_back(ir::integer_bits(type, number));
  }
  if (!is_floating(type)) return values;
  // The last rounds to float16 wrongly by way of float32.
  for (const double number :
       {-0.0, 0.1, 0.5, -0.75, 2.5, -3.5, 88.625, 89.25, 127.9, 709.782712, 710.25, 1023.9999,
        0x1p31, 0x1p32, 0x1p63, 0x1p64, 1e25, std::nan(""), 1 + 0x1p-11 + 0x1p-40}) {
    values.push_back(ir::float_bits(type, number));
  }
  return values;
}

Trial operations_trial(DType type, const std::vector<Op>& only, const backend::Traits& traits) {
  std::vector<Bits> in;
  const std::vector<Bits> values = awkward_values(type);
  for (const Bits a : values) {
    for (const Bits b : values)
      in.insert(in.end(), {a, b, values[in.size() * 7 / 5 % values.size()]});
  }
  std::vector<Operation> operations = operations_on(type, traits);
  std::erase_if(operations, [&](const Operation& each) {
    return !only.empty() && std::ranges::count(only, each.op) == 0;
  });
  const std::int64_t items = std::ssize(in) / 3;
  return {applying(operations, type),
          {.global = {items, 1, 1}, .local = {64, 1, 1}},
          {to_bytes(in), Bytes(items * operations.size() * sizeof(Bits))}};
}

void expect_operations_right(backend::Device& device, double (*ulp_limit)(Op)) {
  for (const DType type : all_types) {
    if (supports(device.traits(), type)) expect_right_on(type, device, ulp_limit);
  }
}

}  // namespace lanefuse::test
