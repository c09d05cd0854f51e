#include "expressions.hpp"

#include <lanefuse/elementwise.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

namespace bench {

namespace lf = lanefuse;
using lf::Array;

namespace {

Array row_sums(Array x) { return lf::sum(std::move(x), {.axes = {1}, .keepdims = true}); }

Arrays read_all(const Arrays& in) { return {lf::sum(in[0])}; }

Arrays log_softmax(const Arrays& in) {
  const Array shifted = in[0] - lf::max(in[0], {.axes = {1}, .keepdims = true});
  return {shifted - lf::log(row_sums(lf::exp(shifted)))};
}

Arrays mv_chain(const Arrays& in) { return {lf::matmul(in[0].T(), lf::matmul(in[0], in[1]))}; }

Arrays logreg_grad(const Arrays& in) {
  const Array& x = in[0];
  return {lf::matmul(x.T(), lf::sigmoid(lf::matmul(x, in[1])) - in[2])};
}

Arrays mlogreg_hv(const Arrays& in) {
  const Array& x = in[0];
  const Array& p = in[2];
  const Array q = p * lf::matmul(x, in[1]);
  return {lf::matmul(x.T(), q - p * row_sums(q))};
}

Arrays cbind_row(const Arrays& in) {
  const Array z = lf::concat({2 * in[0], lf::exp(in[1]), row_sums(in[0])}, 1);
  return {z / row_sums(lf::abs(z))};
}

Arrays kmeans_assign(const Arrays& in) {
  const Array& centres = in[1];
  return {lf::argmin(row_sums(centres * centres).T() - 2 * lf::matmul(in[0], centres.T()),
                     {.axes = {1}})};
}

}  // namespace

const std::map<std::string, Expression>& expressions() {
  static const std::map<std::string, Expression> all = {
      {"read_all", read_all},           {"log_softmax", log_softmax}, {"mv_chain_1000", mv_chain},
      {"logreg_grad", logreg_grad},     {"mlogreg_hv", mlogreg_hv},   {"cbind_row", cbind_row},
      {"kmeans_assign", kmeans_assign},
  };
  return all;
}

}  // namespace bench
