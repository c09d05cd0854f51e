#include "lang/vectors.hpp"

#include <algorithm>
#include <numeric>

namespace lanefuse::lang {

using ir::Op;

namespace {

Expr swizzle(Expr a, Expr b, std::vector<int> lanes) {
  const ir::Type type = a.type().with_lanes(static_cast<int>(lanes.size()));
  return builder().emit(Op::Swizzle, type, {a.value(), b.value()}, {.lanes = std::move(lanes)});
}

}  // namespace

std::vector<int> consecutive_lanes(int first, int count) {
  std::vector<int> lanes(count);
  std::iota(lanes.begin(), lanes.end(), first);
  return lanes;
}

Expr resize(Expr vector, int count) {
  if (count == vector.type().lanes) return vector;
  std::vector<int> lanes = consecutive_lanes(0, count);
  for (int& lane : lanes) lane = std::min(lane, vector.type().lanes - 1);
  return swizzle(vector, vector, std::move(lanes));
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
  std::vector<int> sources = consecutive_lanes(0, count);
  for (int k = 0; k < std::ssize(lanes); ++k) {
    if (lanes[k] < count) sources[lanes[k]] = count + k;
  }
  return swizzle(vector, resize(values, count), std::move(sources));
}

Expr concatenate(std::span<const Expr> parts) {
  if (parts.size() == 1) return parts[0];
  Exprs lanes;
  for (const Expr part : parts) {
    for (int k = 0; k < part.type().lanes; ++k) lanes.push_back(extract(part, k));
  }
  return pack(lanes);
}

}  // namespace lanefuse::lang
