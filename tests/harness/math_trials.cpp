#include "harness/math_trials.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "harness/run_ir.hpp"
#include "runtime/context.hpp"
#include "support/integers.hpp"

namespace lanefuse::test {

using ir::Bits;
using ir::Op;
using namespace lang;

namespace {

int fraction_bits(DType type) { return type == float16 ? 10 : type == float32 ? 23 : 52; }

class Samples {
 public:
  explicit Samples(DType type) : type_(type) {}

  std::vector<Operands> make(int count) {
    std::vector<Operands> all;
    const std::vector<Bits> edges = special_values();
    for (const Bits a : edges) {
      for (const Bits b : edges) all.push_back({a, b, edges[random_() % edges.size()]});
    }
    for (int i = 0; i < count; ++i) all.push_back(is_floating(type_) ? floats() : integers());
    return all;
  }

 private:
  [[nodiscard]] Bits wrapped(Bits bits) const {
    return bits & (~Bits{0} >> (64 - 8 * itemsize(type_)));
  }
  [[nodiscard]] Bits encode(double value) const { return ir::float_bits(type_, value); }
  [[nodiscard]] double decode(Bits bits) const { return ir::float_value(type_, bits); }

  [[nodiscard]] std::vector<Bits> special_values() const {
    const Bits highest = ir::highest_bits(type_);
    if (!is_floating(type_)) return {0, 1, wrapped(-1), highest, ir::lowest_bits(type_)};
    // The last is the double that lies nearest to a multiple of pi / 2.
    std::vector<Bits> all = {encode(NAN), encode(std::ldexp(6381956970095103.0, 797))};
    for (const Bits bits :
         {Bits{0}, Bits{1}, encode(0.5), encode(1), encode(2), encode(3), highest - 1, highest}) {
      all.insert(all.end(), {bits, encode(-decode(bits))});
    }
    return all;
  }

  double uniform(double reach) { return std::uniform_real_distribution(-reach, reach)(random_); }
  Bits nudged(double value) { return wrapped(encode(value) + random_() % 5 - 2); }

  Bits any_float() {
    switch (random_() % 7) {
      case 0: return wrapped(random_());
      case 1: return encode(uniform(2));
      case 2: return encode(uniform(1) * std::exp2(uniform(11)));
      case 3: return encode(uniform(1) * std::exp2(uniform(64)));
      case 4: return encode(1 + uniform(1) * std::exp2(uniform(26) - 26));
      case 5: return nudged(std::round(uniform(1) * std::exp2(uniform(6) + 6)) / 2);
      default: return nudged(std::round(std::exp2(uniform(12) + 12)) * std::numbers::pi / 2);
    }
  }

  Operands floats() {
    const Bits a = any_float();
    const Bits b = any_float();
    const double range = std::log(decode(ir::highest_bits(type_) - 1));
    const int digits = fraction_bits(type_);
    switch (random_() % 5) {
      // Powers all over the range, products that cancel, and sums that nearly tie.
      case 0: return {a, encode(uniform(1.1 * range) / std::log(std::abs(decode(a)))), b};
      case 1: return {a, b, nudged(-decode(a) * decode(b))};
      case 2:
        return {nudged(1), nudged(std::ldexp(1, std::ilogb(decode(a) + 0.1) % 4096 - digits - 1)),
                a};
      default: return {a, b, any_float()};
    }
  }

  Operands integers() {
    return {wrapped(random_()) >> random_() % (8 * itemsize(type_)), wrapped(random_())};
  }

  DType type_;
  std::mt19937_64 random_{11};
};

}  // namespace

const std::vector<LibraryFunction>& library_functions() {
  static const std::vector<LibraryFunction> library = {{Op::Exp, 3, expl},
                                                       {Op::Exp2, 3, exp2l},
                                                       {Op::Exp10, 3, exp10l},
                                                       {Op::Expm1, 3, expm1l},
                                                       {Op::Log, 3, logl},
                                                       {Op::Log2, 3, log2l},
                                                       {Op::Log10, 3, log10l},
                                                       {Op::Log1p, 2, log1pl},
                                                       {Op::Pow, 16, nullptr, powl},
                                                       {Op::Cbrt, 2, cbrtl},
                                                       {Op::Hypot, 4, nullptr, hypotl},
                                                       {Op::Sin, 4, sinl},
                                                       {Op::Cos, 4, cosl},
                                                       {Op::Tan, 5, tanl},
                                                       {Op::Asin, 4, asinl},
                                                       {Op::Acos, 4, acosl},
                                                       {Op::Atan, 5, atanl},
                                                       {Op::Atan2, 6, nullptr, atan2l},
                                                       {Op::Sinh, 4, sinhl},
                                                       {Op::Cosh, 4, coshl},
                                                       {Op::Tanh, 5, tanhl},
                                                       {Op::Asinh, 4, asinhl},
                                                       {Op::Acosh, 4, acoshl},
                                                       {Op::Atanh, 5, atanhl},
                                                       {Op::Erf, 16, erfl},
                                                       {Op::Erfc, 16, erfcl},
                                                       {Op::Tgamma, 16, tgammal},
                                                       {Op::Lgamma, 16, lgammal}};
  return library;
}

double error_in_ulps(DType type, Bits result, Real exact, Real floor) {
  const Real got = ir::float_value(type, result);
  if (std::isnan(got) || std::isnan(exact))
    return std::isnan(got) == std::isnan(exact) ? 0 : HUGE_VAL;
  if (floor == 0 && std::signbit(got) != std::signbit(exact)) return HUGE_VAL;
  if (got == exact) return 0;
  if (exact == 0) return HUGE_VAL;
  // An infinity counts as the power of two that follows the largest number.
  const Real beyond =
      std::ldexp(Real{2}, std::ilogb(ir::float_value(type, ir::highest_bits(type) - 1)));
  exact = std::clamp(exact, -beyond, beyond);
  const Real unit =
      std::ldexp(Real{1}, std::ilogb(std::max(std::abs(exact), floor)) - fraction_bits(type));
  return std::abs(std::clamp(got, -beyond, beyond) - exact) /
         std::max<Real>(unit, ir::float_value(type, 1));
}

std::vector<Operands> math_samples(DType type, int count) { return Samples(type).make(count); }

ir::Function kernel_of(ir::Type type, FunctionRef<Exprs(const Exprs&)> compute) {
  return record("operations", [&] {
    const auto buffer = [](ir::Type pointee) {
      return parameter(ir::Type::pointer(ir::Space::Global),
                       {.kind = ir::Parameter::Kind::Buffer, .pointee = pointee, .no_alias = true});
    };
    // Each operand, and each result, has a row of its own.
    const auto place = [&](Expr rows, int row, DType element) {
      const Expr item = query(Op::GlobalSize, int32) * row + query(Op::GlobalId, int32);
      return advance(rows, item * type.lanes, element);
    };
    const Expr in = buffer(type);
    Exprs operands(3);
    for (int k = 0; k < 3; ++k) operands[k] = load(type, place(in, k, type.element));
    const Exprs results = compute(operands);
    const Expr out = buffer(results[0].type());
    for (int k = 0; k < std::ssize(results); ++k) {
      store(place(out, k, results[k].dtype()), results[k]);
    }
    return std::vector<ir::Value>{};
  });
}

ir::Function kernel_of(const std::vector<Op>& ops, ir::Type type) {
  return kernel_of(type, [&](const Exprs& x) {
    Exprs results;
    for (const Op op : ops) {
      results.emplace_back(builder().apply(op, values_of(std::span(x).first(info(op).operands))));
    }
    return results;
  });
}

std::vector<std::vector<Bits>> run_on_samples(const Device& device, const ir::Function& kernel,
                                              const std::vector<Operands>& samples,
                                              std::size_t results, bool fast_math) {
  const ir::Type from = kernel.parameters[0].pointee;
  const std::size_t in_size = itemsize(from.element);
  const std::size_t out_size = itemsize(kernel.parameters[1].pointee.element);
  const std::int64_t items = ceil_div(std::ssize(samples), from.lanes);
  const std::size_t row = items * from.lanes;
  Bytes in(3 * row * in_size);
  for (std::size_t i = 0; i < 3 * samples.size(); ++i) {
    std::memcpy(&in[(i % 3 * row + i / 3) * in_size], &samples[i / 3][i % 3], in_size);
  }
  backend::Device& target = device.context().device();
  const int group = std::min<int>(16, target.traits().max_group_size);
  const Trial trial = {kernel,
                       {.global = {items, 1, 1}, .local = {group, 1, 1}},
                       {in, Bytes(results * row * out_size)}};
  const Bytes out = run_ir(target, trial, {.fast_math = fast_math})[1];
  std::vector values(results, std::vector<Bits>(samples.size()));
  for (std::size_t k = 0; k < results; ++k) {
    for (std::size_t i = 0; i < samples.size(); ++i) {
      std::memcpy(&values[k][i], &out[(k * row + i) * out_size], out_size);
    }
  }
  return values;
}

}  // namespace lanefuse::test
