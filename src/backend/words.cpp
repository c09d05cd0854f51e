#include "backend/words.hpp"

#include "support/bit_types.hpp"

namespace lanefuse::backend {

using namespace lang;

namespace {

DType bits_for(ir::Type type) {
  return unsigned_of_size(type.bytes(builder().function().address_bits));
}

Expr keep_bits(ir::Type to, Expr value) {
  const auto is_number = [](ir::Type type) { return type.is_int() || type.is_float(); };
  return is_number(to) && is_number(value.type()) ? bitcast(to, value) : cast(to, value);
}

}  // namespace

Exprs to_words(Expr value) {
  const Expr bits = keep_bits(bits_for(value.type()), value);
  if (bits.dtype() != uint64) return {cast(uint32, bits)};
  return {cast(uint32, bits), cast(uint32, bits >> 32)};
}

Expr from_words(ir::Type type, const Exprs& words) {
  if (type.is_bool()) return words[0] != 0;
  Expr bits = cast(bits_for(type), words[0]);
  if (words.size() > 1) bits = bits | (cast(uint64, words[1]) << 32);
  return keep_bits(type, bits);
}

}  // namespace lanefuse::backend
