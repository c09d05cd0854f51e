// The rule of each primitive, against finite differences.

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/histogram.hpp>
#include <lanefuse/indexing.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduce_by_index.hpp>
#include <lanefuse/reduction.hpp>
#include <lanefuse/sets.hpp>
#include <lanefuse/sorting.hpp>
#include <lanefuse/sparse.hpp>

#include "differences.hpp"

namespace lanefuse::test {
namespace {

#define OF(...) [](const Arrays& x) -> Array { return (__VA_ARGS__); }

Array indices(const Arrays& beside, std::initializer_list<int> list, const Shape& shape) {
  return asarray(list, shape, beside.front().device());
}

/// Out of range, negative and repeated.
Array some_keys(const Arrays& beside) { return indices(beside, {2, 0, 9, 2, -1, 2, 0}, {7}); }

using Unary = Array (*)(Input);
using Binary = Array (*)(Operand, Operand);

/// Many functions in one case, so that they share kernels.
GradientCase each_of(const char* name, const std::vector<Unary>& functions) {
  return {name, {{functions.size(), 3}}, [=](const Arrays& x) {
            Array total = x[0][0];
            for (std::size_t k = 0; k < functions.size(); ++k)
              total = total + functions[k](x[0][k]);
            return total;
          }};
}

GradientCase each_pair_of(const char* name, const std::vector<Binary>& functions) {
  return {name, {{9}, {9}}, [=](const Arrays& x) {
            Array total = x[0];
            for (const Binary function : functions)
              total = total * 0.75 + function(x[0] - 0.5, x[1] - 0.4);
            return total;
          }};
}

class Primitives : public Differences {};

TEST_P(Primitives, ElementWiseFunctions) {
  expect_gradients({
      each_of("powers", {negative, positive, square, reciprocal, sqrt, rsqrt, cbrt, sigmoid}),
      each_of("logarithms", {exp, exp2, expm1, log, log2, log10, log1p, erf, erfc}),
      each_of("circular", {sin, cos, tan, asin, acos, atan}),
      each_of("hyperbolic", {sinh, cosh, tanh, asinh, atanh}),
      each_of("steps", {floor, ceil, trunc, round, sign}),
      each_pair_of("arithmetic", {add, subtract, multiply, divide, remainder, floor_divide}),
      each_pair_of("others", {minimum, maximum, atan2, hypot, copysign, logaddexp}),
      {"pow, acosh, abs",
       {{5}, {5}},
       OF(pow(x[0], x[1]) + pow(-x[0], 3) + acosh(x[1] + 1) + abs(x[0] - 0.5))},
      {"where, clip",
       {{9}, {9}},
       OF(where(x[0] > x[1], x[0], x[1] * x[0]) + clip(x[0], x[1] - 0.1, 0.6))},
      {"broadcasting", {{2, 1, 3}, {4, 1}, {}}, OF(x[0] * x[1] / x[2])},
  });
}

TEST_P(Primitives, ComposedFunctions) {
  expect_gradients({
      {"triangles, diff", {{3, 4}}, OF(diff(tril(x[0]) * triu(x[0], -1), {.n = 2}))},
      {"repeat, tile", {{2, 3}}, OF(tile(repeat(x[0], 2, 0), {2}))},
      {"repeat by counts", {{3}}, OF(repeat(x[0], indices(x, {2, 0, 3}, {3})))},
      {"tensordot", {{2, 3, 2}, {3, 2}}, OF(tensordot(x[0], x[1], {1, 0}, {0, 1}))},
      {"unique", {{2, 3}}, OF(unique_all(x[0]).values)},
      {"select_at", {{3, 2, 3}}, OF(select_at(x[0], {some_keys(x), Slice{}, flip(some_keys(x))}))},
      {"update_at", {{3, 4}, {7}}, OF(update_at(x[0], {some_keys(x), flip(some_keys(x))}, x[1]))},
      {"filling a mask", {{3, 4}, {}}, OF(update_at(x[0], {x[0] > 0.51}, x[1]))},
  });
}

TEST_P(Primitives, Views) {
  expect_gradients({
      {"strided windows", {{2, 9, 8}}, OF(sliding_window_view(x[0], {3, 4}, {.steps = {2, 3}}))},
      {"windows with gaps", {{12, 2}}, OF(unfold(x[0], 0, 2, 4))},
      {"long windows", {{2, 70}}, OF(unfold(x[0], 1, 34))},
      {"few long windows", {{135}}, OF(unfold(x[0], 0, 69, 2))},
      {"slices", {{7, 6, 3}}, OF(x[0][{Slice{5, 0, -2}, Slice{1, 6, 3}, newaxis, 1}])},
      {"overlapping slices",
       {{9}},
       OF(x[0][Slice{0, 4}] * x[0][Slice{5, 9}] + x[0][Slice{2, 6}] * x[0][7])},
      {"rearranged", {{2, 3, 4}}, OF(reshape(flip(permute_dims(x[0], {2, 0, 1}), 1), {6, 4}).T())},
      {"concat, roll", {{2, 3}, {2, 1}}, OF(roll(concat({x[0], x[1], x[0]}, 1), 2, 1))},
      {"stack", {{3}, {3}}, OF(stack({x[0], x[1]}, 1))},
      {"pad",
       {{3, 2}},
       OF(pad(x[0], {{1, 2}}, {.value = 3}) + pad(x[0], {{2, 1}}, {.mode = PadMode::Edge}))},
      {"reflect, wrap",
       {{4}},
       OF(pad(x[0], {{2, 3}}, {.mode = PadMode::Reflect}) *
          pad(x[0], {{3, 2}}, {.mode = PadMode::Wrap}))},
      {"update", {{4, 5}, {2}}, OF(update(x[0], {Slice{1, 4}, Slice{4, 0, -2}}, x[1]))},
  });
}

Arrays affine_scan(const Arrays& x) {
  using Pair = std::tuple<Array, Array>;
  const Monoid compose{std::tuple{1, 0}, [](const Pair& first, const Pair& then) {
                         const auto& [a, b] = first;
                         const auto& [c, d] = then;
                         return Pair{a * c, b * c + d};
                       }};
  return scan({x[0], x[1]}, compose, {.axis = 1});
}

const Monoid either{0, [](const Array& a, const Array& b) { return a + b - a * b; }};

TEST_P(Primitives, ReductionsAndScans) {
  expect_gradients({
      {"sum, mean", {{3, 4, 2}}, OF(sum(x[0], {.axes = {0, 2}}) * mean(x[0]))},
      {"var, std", {{3, 5}}, OF(var(x[0], {.axes = 1, .correction = 1}) + std(x[0], {.axes = 1}))},
      {"norms",
       {{3, 4}},
       OF(vector_norm(x[0] - 0.5, {.axes = 1}) + vector_norm(x[0] - 0.5, {.ord = 3}))},
      {"min, max", {{3, 4}}, OF(max(x[0], {.axes = 0, .keepdims = true}) * min(x[0]))},
      {"prod", {{3, 2, 2}}, OF(prod(x[0], {.axes = {0, 2}}))},
      {"own operator", {{4, 3}}, OF(reduce(x[0], either, {.axes = 0}))},
      {"argmax of pairs",
       {{6}},
       OF(reduce({x[0], arange(6, int32, x[0].device())}, monoid::argmax)[0])},
      {"cumulative_sum", {{5, 2}}, OF(cumulative_sum(x[0], {.axis = 0, .include_initial = true}))},
      {"cumulative_prod", {{2, 5}}, OF(cumulative_prod(x[0], {.axis = 1}))},
      {"cumulative extremes", {{7}}, OF(cumulative_max(x[0]) - cumulative_min(x[0]))},
      {"scan of tuples", {{2, 5}, {2, 5}}, OF(affine_scan(x)[1])},
      {"sort", {{6, 3}}, OF(sort(x[0], {.axis = 0, .descending = true}))},
  });
}

TEST_P(Primitives, Products) {
  expect_gradients({
      {"large", {{33, 32}, {34, 32}}, OF(matmul(x[0], x[1].T()))},
      {"matrix by vector", {{5, 3}, {3}}, OF(matmul(x[0], x[1]))},
      {"thin batches", {{2, 1, 4, 3}, {3, 3, 2}}, OF(matmul(x[0], x[1]))},
      {"outer", {{3}, {4}}, OF(outer(x[0], x[1]))},
      {"vecdot", {{4, 3}, {4, 1}}, OF(vecdot(x[0], x[1], 0))},
      {"one matrix on the right", {{5, 18, 19}, {19, 20}}, OF(matmul(x[0], x[1]))},
      {"one matrix on the left", {{18, 19}, {5, 19, 20}}, OF(matmul(x[0], x[1]))},
  });
}

TEST_P(Primitives, GathersAndScatters) {
  expect_gradients({
      {"take rows", {{4, 3}}, OF(take(x[0], some_keys(x), 0))},
      {"take columns", {{2, 4}}, OF(take(x[0], some_keys(x), 1))},
      {"take along",
       {{3, 2}},
       OF(take_along_axis(x[0], indices(x, {2, 0, 2, -2, 1, 7, 0, 0}, {4, 2}), 0))},
      {"one from each row", {{3, 4}}, OF(take_along_axis(x[0], indices(x, {3, -2, 5}, {3, 1})))},
      {"take from windows",
       {{8, 2}},
       OF(take(moveaxis(unfold(x[0], 0, 3), -1, 1), some_keys(x), 0))},
      {"mask", {{9}}, OF(x[0][x[0] > 0.5])},
      {"scatter", {{4, 2}, {7, 2}}, OF(scatter(x[0], some_keys(x), x[1]))},
      {"put along",
       {{2, 3}, {2, 2}},
       OF(put_along_axis(x[0], indices(x, {2, 0, 1, 1}, {2, 2}), x[1]))},
      {"scatter_add", {{2, 4, 3}, {2, 7, 3}}, OF(scatter_add(x[0], some_keys(x), x[1], 1))},
      {"scatter_max", {{4}, {7}}, OF(scatter_max(x[0], some_keys(x), x[1]))},
      {"weighted bincount", {{7}}, OF(bincount(some_keys(x), 4, x[0]))},
      {"sums by sorting",
       {{4}, {7}},
       OF(reduce_by_index(x[0], some_keys(x), x[1], monoid::add,
                          {.strategy = HistogramStrategy::Sort}))},
      {"own operator in bins",
       {{4, 2}, {7, 2}},
       OF(reduce_by_index(x[0], some_keys(x), x[1], either))},
  });
}

Array matrix_of(const Array& values) {
  const Device device = values.device();
  return from_triplets(asarray({2, 0, 0, 3, 2, 2, 0}, device),
                       asarray({1, 4, 0, 3, 4, 2, 4}, device), values, {4, 5});
}

TEST_P(Primitives, SparseMatrices) {
  expect_gradients({
      {"sampled product",
       {{7}, {4, 2}, {5, 2}},
       OF(sum(matrix_of(x[0]) * log(matmul(x[1], x[2].T()))))},
      {"by dense", {{7}, {5, 3}}, OF(matmul(matrix_of(x[0]), x[1]))},
      {"transposed", {{7}, {4}}, OF(matmul(matrix_of(x[0]).T(), x[1]))},
      {"reductions",
       {{7}},
       OF(max(matrix_of(x[0]), {.axes = 1}) + var(matrix_of(x[0]), {.axes = 1}))},
      {"made dense", {{7}, {4, 5}}, OF(exp(matrix_of(x[0]) + x[1]))},
      {"made sparse", {{4, 5}}, OF(sum(square(to_csr(where(x[0] > 0.5, x[0], 0))), {.axes = 0}))},
  });
}

LANEFUSE_ON_EACH_DEVICE(Primitives);

}  // namespace
}  // namespace lanefuse::test
