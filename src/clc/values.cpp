#include "clc/values.hpp"

#include "support/bit_types.hpp"

namespace lanefuse::clc {

using namespace lang;
using ir::Op;

namespace {

int room(ir::Type type) { return type.lanes == 3 ? 4 : type.lanes; }

}  // namespace

DType size_type() { return unsigned_of_size(builder().function().address_bits / 8); }

DType difference_type() { return signed_like(size_type()).element; }

ir::Type unsigned_like(ir::Type type) {
  return {unsigned_of_size(itemsize(type.element)), type.lanes};
}

ir::Type signed_like(ir::Type type) {
  const int bytes = itemsize(type.element);
  return {bytes == 1 ? int8 : bytes == 2 ? int16 : bytes == 4 ? int32 : int64, type.lanes};
}

Expr undefined(ir::Type type, std::string name) {
  return builder().emit(Op::Const, type, {}, {.flags = ir::Undefined, .text = std::move(name)});
}

Expr convert(ir::Type type, Expr value) {
  if (type == value.type()) return value;
  if (type.lanes != value.type().lanes) return splat(convert(type.scalar(), value), type.lanes);
  if (type.is_bool()) return value != from_bits(value.type(), 0);
  if (type.is_pointer() || value.type().is_pointer()) value = cast(size_type(), value);
  return cast(type, value);
}

Expr reinterpret(ir::Type type, Expr value) {
  if (value.type().is_pointer()) value = cast(size_type(), value);
  if (type.is_pointer()) return cast(type, reinterpret(size_type(), value));
  if (type.lanes == value.type().lanes) return bitcast(type, value);
  return resize(bitcast(type.with_lanes(room(type)), resize(value, room(value.type()))),
                type.lanes);
}

Expr from_truth(ir::Type type, Expr truth) {
  return type.is_vector() ? select(truth, constant(type, -1), 0) : cast(type, truth);
}

Expr selects(Expr mask) {
  return mask.type().is_vector() ? bitcast(signed_like(mask.type()), mask) < 0
                                 : convert(bool_, mask);
}

Expr as_index(Expr value) { return value.type().is_bool() ? cast(int32, value) : value; }

Expr offset_by(Expr pointer, std::int64_t bytes) {
  return bytes == 0 ? pointer : advance(pointer, constant(difference_type(), bytes), uint8);
}

}  // namespace lanefuse::clc
