#include "ops/reduce_by_sorting.hpp"

#include "array/primitives.hpp"

namespace lanefuse::ops {

api::Values reduce_by_sorting(const graph::Histogram& how, api::Values destinations,
                              api::Value keys, api::Values values) {
  graph::Histogram own = how;
  own.binning.strategy = HistogramStrategy::Private;
  if (own.binning.counts) values.clear();
  return graph::histogram(own, std::move(destinations), std::move(keys), std::move(values));
}

}  // namespace lanefuse::ops
