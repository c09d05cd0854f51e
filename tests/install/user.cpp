#include <lanefuse/lanefuse.hpp>

// Last, because of its macros.
#include <QPULib.h>

namespace lf = lanefuse;

int main() {
  SharedArray<int> lanes(16);
  compile(+[](Ptr<Int> out) { *out = index(); })(&lanes);
  const lf::Array x = lf::arange(5);
  const std::int64_t before = lf::stats(x.device()).launches;
  const bool is_right = lf::sum(x * x).item<int>() == 2 * lanes[15];
  const bool is_fused = lf::stats(x.device()).launches == before + 1;
  return is_right && is_fused ? 0 : 1;
}
