#include "clc/values.hpp"

#include <numeric>

#include "support/bit_types.hpp"

namespace lanefuse::clc {

using namespace lang;
using ir::Op;

namespace {

Expr swizzle(Expr a, Expr b, std::vector<int> lanes) {
  const ir::Type type = a.type().with_lanes(static_cast<int>(lanes.size()));
  return builder().emit(Op::Swizzle, type, {a.value(), b.value()}, {.lanes = std::move(lanes)});
}

std::vector<int> first_lanes(int count) {
  std::vector<int> lanes(count);
  std::iota(lanes.begin(), lanes.end(), 0);
  return lanes;
}

/// Drops lanes, or adds lanes that repeat the last.
Expr resized(Expr vector, int count) {
  if (count == vector.type().lanes) return vector;
  std::vector<int> lanes = first_lanes(count);
  for (int& lane : lanes) lane = std::min(lane, vector.type().lanes - 1);
  return swizzle(vector, vector, std::move(lanes));
}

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

Expr undefined(ir::Type type) {
  return builder().emit(Op::Const, type, {}, {.flags = ir::Undefined});
}

Expr splat(Expr value, int lanes) {
  if (value.type().is_vector() || lanes == 1) return value;
  return builder().emit(Op::Splat, value.type().with_lanes(lanes), {value.value()});
}

Expr pick(Expr vector, std::span<const int> lanes) {
  if (lanes.size() == 1) return extract(vector, lanes[0]);
  return swizzle(vector, vector, {lanes.begin(), lanes.end()});
}

Expr replace(Expr vector, std::span<const int> lanes, Expr values) {
  const int count = vector.type().lanes;
  if (lanes.size() == 1) {
    if (lanes[0] >= count) return vector;
    return builder().emit(Op::Insert, vector.type(),
                          {vector.value(), constant(int32, lanes[0]).value(), values.value()});
  }
  std::vector<int> sources = first_lanes(count);
  for (int k = 0; k < std::ssize(lanes); ++k) {
    if (lanes[k] < count) sources[lanes[k]] = count + k;
  }
  return swizzle(vector, resized(values, count), std::move(sources));
}

Expr concatenate(std::span<const Expr> parts) {
  if (parts.size() == 1) return parts[0];
  Exprs lanes;
  for (const Expr part : parts) {
    for (int k = 0; k < part.type().lanes; ++k) lanes.push_back(extract(part, k));
  }
  return pack(lanes);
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
  return resized(bitcast(type.with_lanes(room(type)), resized(value, room(value.type()))),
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
