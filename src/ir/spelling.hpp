#pragma once

// The words of IR text, shared by the printer and the parser. Tables follow their enumerations.

#include <array>
#include <string_view>

#include "ir/function.hpp"

namespace lanefuse::ir::spelling {

inline constexpr std::string_view magic = "lanefuse.ir";
inline constexpr int version = 1;
inline constexpr std::string_view fast_math = "fast_math";

template <std::size_t size>
using Words = std::array<std::string_view, size>;

inline constexpr Words<8> combines = {"add", "mul", "min", "max", "and", "or", "xor", "exchange"};
inline constexpr Words<5> orders = {"relaxed", "acquire", "release", "acquire_release",
                                    "sequential"};
inline constexpr Words<2> scopes = {"group", "device"};
inline constexpr Words<5> kinds = {"scalar", "buffer", "table", "local", "bytes"};
/// By bit.
inline constexpr Words<8> flags = {"no_wrap", "streaming", "volatile",     "undefined",
                                   "scoped",  "all_items", "skips_global", "skips_local"};

/// What `Attributes::imm` is called.
inline std::string_view immediate(Op op) {
  if (op == Op::PtrAdd) return "scale";
  if (op == Op::Alloc) return "bytes";
  return info(op).rule == Rule::Query ? "dim" : "imm";
}

inline bool has_label(Op op) { return has(op, Structured) || op == Op::Exit || op == Op::Repeat; }

}  // namespace lanefuse::ir::spelling
