#include "passes/swizzles.hpp"

#include <numeric>

namespace lanefuse::passes {

using namespace lang;
using ir::Op;

namespace {

Expr swizzle(Expr a, Expr b, std::vector<int> lanes) {
  const ir::Type type = a.type().with_lanes(static_cast<int>(lanes.size()));
  return builder().emit(Op::Swizzle, type, {a.value(), b.value()}, {.lanes = std::move(lanes)});
}

std::vector<int> pattern(int count, FunctionRef<int(int)> source_of) {
  std::vector<int> lanes(count);
  for (int k = 0; k < count; ++k) lanes[k] = source_of(k);
  return lanes;
}

}  // namespace

Expr splat(Expr scalar, int lanes) {
  return builder().emit(Op::Splat, scalar.type().with_lanes(lanes), {scalar.value()});
}

Expr lane_numbers(DType type, int lanes) {
  Exprs numbers(lanes);
  for (int k = 0; k < lanes; ++k) numbers[k] = constant(type, k);
  return pack(numbers);
}

Expr lane_at(Expr vector, Expr lane) {
  return builder().emit(Op::Extract, vector.type().scalar(), {vector.value(), lane.value()});
}

Expr reduce_lanes(ir::Combine combine, Expr vector) {
  return builder().emit(Op::Reduce, vector.type().scalar(), {vector.value()}, {.combine = combine});
}

Expr pick(std::span<const Expr> sources, const std::vector<int>& from) {
  const int width = sources[0].type().lanes;
  Expr merged;
  // Where each lane of the result is now, in `merged` followed by the next source.
  std::vector<int> lanes(width);
  std::iota(lanes.begin(), lanes.end(), 0);
  for (int source = 0; source < std::ssize(sources); ++source) {
    bool used = false;
    for (int k = 0; k < width; ++k) {
      if (from[k] < 0 || from[k] / width != source) continue;
      used = true;
      lanes[k] = from[k] % width + (merged.exists() ? width : 0);
    }
    if (used && merged.exists()) {
      merged = swizzle(merged, sources[source], lanes);
      std::iota(lanes.begin(), lanes.end(), 0);
    } else if (used) {
      merged = sources[source];
    }
  }
  return merged.exists() ? swizzle(merged, merged, lanes) : sources[0];
}

Exprs recut(Exprs vectors, int lanes) {
  for (int now = vectors[0].type().lanes; now < lanes; now *= 2) {
    for (std::size_t i = 0; i < vectors.size() / 2; ++i) {
      vectors[i] =
          swizzle(vectors[2 * i], vectors[2 * i + 1], pattern(2 * now, [](int k) { return k; }));
    }
    vectors.resize(vectors.size() / 2);
  }
  Exprs pieces;
  for (const Expr vector : vectors) {
    for (int first = 0; first < vector.type().lanes; first += lanes) {
      pieces.push_back(swizzle(vector, vector, pattern(lanes, [&](int k) { return first + k; })));
    }
  }
  return pieces;
}

// Each round moves the lowest bit of every element's position to the top.
Exprs deinterleave(Exprs records) {
  const std::size_t half = records.size() / 2;
  const int width = records[0].type().lanes;
  for (std::size_t round = half; round > 0; round /= 2) {
    Exprs next(records.size());
    for (std::size_t i = 0; i < next.size(); ++i) {
      const int parity = i < half ? 0 : 1;
      next[i] = swizzle(records[i % half * 2], records[i % half * 2 + 1],
                        pattern(width, [&](int k) { return 2 * k + parity; }));
    }
    records = std::move(next);
  }
  return records;
}

Exprs interleave(Exprs fields) {
  const std::size_t half = fields.size() / 2;
  const int width = fields[0].type().lanes;
  for (std::size_t round = half; round > 0; round /= 2) {
    Exprs next(fields.size());
    for (std::size_t i = 0; i < next.size(); ++i) {
      const int first = i % 2 == 0 ? 0 : width / 2;
      next[i] = swizzle(fields[i / 2], fields[i / 2 + half],
                        pattern(width, [&](int k) { return first + k / 2 + k % 2 * width; }));
    }
    fields = std::move(next);
  }
  return fields;
}

}  // namespace lanefuse::passes
