#include <lanefuse/lanefuse.hpp>

namespace lf = lanefuse;

int main() {
  const lf::Array x = lf::arange(5);
  return lf::sum(x * x).item<int>() == 30 ? 0 : 1;
}
