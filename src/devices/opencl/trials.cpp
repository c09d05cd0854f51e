#include "devices/opencl/trials.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include <fmt/ranges.h>

#include "ir/evaluate.hpp"
#include "support/hash.hpp"

namespace lanefuse::opencl {

namespace {

using ir::Bits;
using ir::Op;

constexpr double infinity = std::numeric_limits<double>::infinity();

bool flushes(DType type, const backend::Traits& traits) {
  return type == float32 && !traits.has_denormals;
}

std::vector<Bits> special_values(DType type, const backend::Traits& traits) {
  std::vector<Bits> values;
  if (!is_floating(type)) {
    for (const int number : {0, 1, -1, 2, -2, 255, 65536}) {
      values.push_back(ir::integer_bits(type, number));
    }
    values.insert(values.end(), {ir::lowest_bits(type), ir::highest_bits(type)});
    return values;
  }
  const double largest = ir::float_value(type, ir::highest_bits(type) - 1);
  std::vector magnitudes = {0., 1e-30, 1e-5, 0.5, 1., 1.5, 2., 2.5, 3., 88., 1e4, 1e30, largest};
  // Just short of where exp, cosh, exp2 and exp10 overflow.
  const double most = std::log(largest);
  for (const double edge :
       {most, most + std::numbers::ln2, most / std::numbers::ln2, most / std::numbers::ln10}) {
    magnitudes.push_back(edge * (1 - (type == float32 ? 2e-7 : 1e-12)));
  }
  if (!flushes(type, traits)) magnitudes.push_back(ir::float_value(type, 1));
  if (traits.has_nan) magnitudes.insert(magnitudes.end(), {infinity, std::nan("")});
  for (const double each : magnitudes) {
    values.insert(values.end(), {ir::float_bits(type, each), ir::float_bits(type, -each)});
  }
  return values;
}

/// Most are of moderate size, where elementary functions do their work.
Bits ordinary_value(DType type, std::uint64_t seed) {
  const std::uint64_t random = hash_combine(hash_combine(1, seed), 2);
  if (!is_floating(type)) {
    return ir::integer_bits(type, static_cast<std::int64_t>(random >> seed % 61));
  }
  const int reach = random % 4 != 0 ? 6 : type == float32 ? 120 : 1000;
  const int exponent = static_cast<int>(random / 4 % (2 * reach + 1)) - reach;
  const double fraction = 1 + std::ldexp(static_cast<double>(random >> 12), -52);
  return ir::float_bits(type, std::ldexp((random & 0x800) != 0 ? -fraction : fraction, exponent));
}

/// OpenCL's limits in units of the last place, and one more for the host's own error.
int allowed_ulps(Op op) {
  if (!has(op, ir::Library)) return 0;
  switch (op) {
    case Op::Cbrt:
    case Op::Log1p: return 2 + 1;
    case Op::Exp:
    case Op::Exp2:
    case Op::Exp10:
    case Op::Expm1:
    case Op::Log:
    case Op::Log2:
    case Op::Log10: return 3 + 1;
    case Op::Tan:
    case Op::Atan:
    case Op::Tanh:
    case Op::Atanh: return 5 + 1;
    case Op::Atan2: return 6 + 1;
    case Op::Pow:
    case Op::Erf:
    case Op::Erfc:
    case Op::Tgamma: return 16 + 1;
    // It has no limit, since it passes through zero.
    case Op::Lgamma: return 1 << 12;
    default: return 4 + 1;
  }
}

bool is_right(Builtin builtin, const backend::Traits& traits, Bits got, Bits due) {
  const DType type = builtin.type;
  if (got == due) return true;
  if (!is_floating(type)) return false;
  const double value = ir::float_value(type, got);
  const double exact = ir::float_value(type, due);
  if (!std::isfinite(exact)) return !traits.has_nan || (std::isnan(exact) && std::isnan(value));
  if (flushes(type, traits) && value == 0) {
    if (exact != 0 && std::abs(exact) <= std::numeric_limits<float>::min()) return true;
  }
  // Floats of one sign are ordered as their bits are.
  const Bits apart = std::max(got, due) - std::min(got, due);
  return std::isfinite(value) && std::cmp_less_equal(apart, allowed_ulps(builtin.op));
}

std::string spell(DType type, Bits bits) {
  if (is_floating(type)) return fmt::format("{}", ir::float_value(type, bits));
  return fmt::format("{:#x}", bits);
}

}  // namespace

void add_trials(Builtin builtin, const backend::Traits& traits, std::vector<Trial>& trials) {
  const std::vector<Bits> special = special_values(builtin.type, traits);
  const std::size_t count = special.size();
  const std::size_t special_trials = info(builtin.op).operands == 1 ? count : count * count;
  for (std::size_t k = 0; k < trials_per_builtin; ++k) {
    std::array<Bits, 3>& operands = trials.emplace_back().operands;
    for (std::size_t i = 0; i < 3; ++i) operands[i] = ordinary_value(builtin.type, 3 * k + i);
    if (k >= special_trials) continue;
    operands = {special[k % count], special[k / count], special[k * 7 / 3 % count]};
  }
}

std::optional<std::string> judge(Builtin builtin, const backend::Traits& traits,
                                 std::span<const Trial> trials) {
  const ir::LaneFunction reference = ir::lane_function(builtin.op, builtin.type);
  for (const auto& [in, got] : trials) {
    const Bits due = reference(in[0], in[1], in[2]);
    if (is_right(builtin, traits, got, due)) continue;
    std::vector<std::string> operands(info(builtin.op).operands);
    for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = spell(builtin.type, in[i]);
    return fmt::format("gives {} for ({}), where {} is right", spell(builtin.type, got),
                       fmt::join(operands, ", "), spell(builtin.type, due));
  }
  return std::nullopt;
}

}  // namespace lanefuse::opencl
