// convert_T, and the loads and stores of halves, which round in the same ways.

#include "mathlib/conversions.hpp"

#include <array>

#include <fmt/core.h>

#include "clc/builtins/builtins.hpp"

namespace lanefuse::clc {

using namespace lang;
using mathlib::Rounding;

namespace {

struct Mode {
  std::string_view suffix;
  std::optional<Rounding> rounding;
};

constexpr std::array<Mode, 5> modes = {{{"", std::nullopt},
                                        {"_rte", Rounding::NearestEven},
                                        {"_rtz", Rounding::TowardZero},
                                        {"_rtp", Rounding::Up},
                                        {"_rtn", Rounding::Down}}};

Builtin conversion(std::optional<Rounding> rounding, bool saturates) {
  return [=](const Call& call) {
    if (saturates && call[0].type().is_int()) return mathlib::saturate(call.result, call[0]);
    if (rounding == Rounding::NearestEven && call.result.element == float32 &&
        call[0].type().is_int()) {
      return mathlib::nearest_float(call[0]);
    }
    const Rounding usual = call.result.is_int() ? Rounding::TowardZero : Rounding::NearestEven;
    return mathlib::convert(call.result, call[0], rounding.value_or(usual));
  };
}

struct Halves {
  Halves(int lanes, bool is_aligned, Expr index, Expr first) : type(float16, lanes) {
    const int bytes = 2 * (is_aligned && lanes == 3 ? 4 : lanes);
    pointer = builder().ptr_add(first.value(), index.value(), bytes);
    align = is_aligned ? bytes : 2;
  }

  ir::Type type;
  Expr pointer;
  int align;
};

Builtin half_load(bool is_aligned) {
  return [=](const Call& call) {
    const Halves from(call.result.lanes, is_aligned, call[0], call[1]);
    return cast(call.result, load(from.type, from.pointer, from.align));
  };
}

Builtin half_store(bool is_aligned, Rounding rounding) {
  return [=](const Call& call) {
    const Halves to(call[0].type().lanes, is_aligned, call[1], call[2]);
    store(to.pointer, mathlib::convert(to.type, call[0], rounding), to.align);
    return Expr();
  };
}

}  // namespace

void add_conversions(BuiltinTable& table) {
  for (const char* lanes : {"", "2", "3", "4", "8", "16"}) {
    for (const auto& [suffix, rounding] : modes) {
      for (const char* type : {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
                               "half", "float", "double"}) {
        table[fmt::format("convert_{}{}{}", type, lanes, suffix)] = conversion(rounding, false);
        table[fmt::format("convert_{}{}_sat{}", type, lanes, suffix)] = conversion(rounding, true);
      }
      const Rounding to_half = rounding.value_or(Rounding::NearestEven);
      table[fmt::format("vstore_half{}{}", lanes, suffix)] = half_store(false, to_half);
      table[fmt::format("vstorea_half{}{}", lanes, suffix)] = half_store(true, to_half);
    }
    table[fmt::format("vload_half{}", lanes)] = half_load(false);
    table[fmt::format("vloada_half{}", lanes)] = half_load(true);
  }
}

}  // namespace lanefuse::clc
