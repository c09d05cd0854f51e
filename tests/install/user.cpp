#include <lanefuse/lanefuse.hpp>

// Last, because of its macros.
#include <QPULib.h>

namespace lf = lanefuse;

int main() {
  SharedArray<int> lanes(16);
  compile(+[](Ptr<Int> out) { *out = index(); })(&lanes);
  const lf::Array x = lf::arange(5);
  return lf::sum(x * x).item<int>() == 2 * lanes[15] ? 0 : 1;
}
