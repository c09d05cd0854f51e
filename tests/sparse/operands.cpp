#include "operands.hpp"

#include <random>

namespace lanefuse::test {

HostArray random_sparse(std::int64_t rows, std::int64_t columns, double density, unsigned seed) {
  std::mt19937 random(seed);
  return HostArray::tabulate({rows, columns}, [&](const Position& p) {
    const bool is_stored = p[0] == 2 || (p[0] != 1 && random() % 1000 < density * 1000);
    const auto size = static_cast<double>(1 + random() % 9);
    return !is_stored ? 0 : random() % 3 == 0 ? -size : size;
  });
}

Twin sparse_twin(const HostArray& host, const Device& device) {
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> columns;
  std::vector<double> values;
  for (std::int64_t k = 0; k < std::ssize(host.elements); ++k) {
    if (host.elements[k] == 0) continue;
    rows.push_back(k / host.shape[1]);
    columns.push_back(k % host.shape[1]);
    values.push_back(host.elements[k]);
  }
  if (!device.supports(float64)) {
    return {from_triplets(rows, columns, std::vector<float>(values.begin(), values.end()),
                          host.shape, device),
            host};
  }
  return {from_triplets(rows, columns, values, host.shape, device), host};
}

std::vector<Twin> every_reduction(const Twin& x, Over over) {
  return {sum(x, over),  prod(x, over),          min(x, over),       max(x, over),
          mean(x, over), var(x, over),           deviation(x, over), any(x, over),
          all(x, over),  count_nonzero(x, over), argmin(x, over),    argmax(x, over)};
}

}  // namespace lanefuse::test
