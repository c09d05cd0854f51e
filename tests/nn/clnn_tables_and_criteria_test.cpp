#include <lanefuse/lanefuse.hpp>

#include "nn/clnn_cases.hpp"

namespace lanefuse::test {
namespace {

LayerCase lookup() {
  // Rows repeat, so their gradients add, and most are never used.
  const HostArray indices = HostArray::whole_numbers({4, 6}, 2, 9);
  return {{spread({20, 7})},
          [=](const std::vector<Array>& in) {
            return nn::Embedding(20, 7)({{"weight", in[0]}}, indices.upload(int32, in[0].device()));
          },
          [=](const HostArrays& in) {
            HostArray rows = {{4, 6, 7}, {}};
            for (const double index : indices.elements) {
              const auto row = in[0].elements.begin() + static_cast<int>(index) * 7;
              rows.elements.insert(rows.elements.end(), row, row + 7);
            }
            return rows;
          }};
}

TEST_P(Clnn, LookupTable_forward) { expect_forward(lookup()); }
TEST_P(Clnn, LookupTable_backward) { expect_backward(lookup()); }

LayerCase row_sums() {
  return {{spread({3, 41})},
          [](const std::vector<Array>& in) { return nn::Sum(1)({}, in[0]); },
          [](const HostArrays& in) { return in[0].sum({1}); }};
}

TEST_P(Clnn, Sum_forward) { expect_forward(row_sums()); }
TEST_P(Clnn, Sum_backward) { expect_backward(row_sums()); }

TEST_P(Clnn, CMul_forward_batch) {
  expect_both(
      {{spread({5, 3, 7}), spread({3, 7}, -1, 1, 2)},
       [](const std::vector<Array>& in) { return nn::Scale({3, 7})({{"weight", in[1]}}, in[0]); },
       [](const HostArrays& in) {
         HostArray out = in[0];
         for (int i = 0; i < 5 * 21; ++i) out.elements[i] *= in[1].elements[i % 21];
         return out;
       }});
}

LayerCase class_nll(const Shape& label_shape) {
  constexpr int classes = 23;
  const HostArray labels = HostArray::whole_numbers(label_shape, 0, classes - 1);
  Shape shape = label_shape;
  shape.push_back(classes);
  return {{spread(shape, -6, 0)},
          [=](const std::vector<Array>& in) {
            return nn::nll_loss(in[0], labels.upload(int32, in[0].device()));
          },
          [=](const HostArrays& in) {
            const std::int64_t count = std::ssize(labels.elements);
            double total = 0;
            for (std::int64_t i = 0; i < count; ++i) {
              total -= in[0].elements[i * classes + static_cast<int>(labels.elements[i])];
            }
            return HostArray{{}, {total / static_cast<double>(count)}};
          }};
}

TEST_P(Clnn, ClassNLLCriterion_MultipleTarget) { expect_both(class_nll({9})); }
TEST_P(Clnn, ClassNLLCriterion_SingleTarget) { expect_both(class_nll({1})); }
TEST_P(Clnn, ClassNLLCriterion_SingleTargetScalar) { expect_both(class_nll({})); }

LayerCase squared_error(int rows, nn::Reduction reduction) {
  return {{spread({rows, 7}), spread({rows, 7}, -1, 1, 2)},
          [=](const std::vector<Array>& in) { return nn::mse_loss(in[0], in[1], reduction); },
          [=](const HostArrays& in) {
            double total = 0;
            for (int i = 0; i < rows * 7; ++i) {
              const double error = in[0].elements[i] - in[1].elements[i];
              total += error * error;
            }
            return HostArray{{}, {reduction == nn::Reduction::Mean ? total / (rows * 7) : total}};
          }};
}

TEST_P(Clnn, mse) { expect_both(squared_error(21, nn::Reduction::Mean)); }
TEST_P(Clnn, mse_nosizeaverage) { expect_both(squared_error(21, nn::Reduction::Sum)); }

/// clnn compiled a kernel for each size.
TEST_P(Clnn, mse_variablebatchsize) {
  const auto kernels = [&] {
    return stats(device()).compilations + stats(device()).disk_cache_hits;
  };
  expect_both(squared_error(21, nn::Reduction::Mean));
  const std::int64_t before = kernels();
  for (const int rows : {23, 25}) expect_both(squared_error(rows, nn::Reduction::Mean));
  EXPECT_EQ(kernels(), before);
}

}  // namespace
}  // namespace lanefuse::test
