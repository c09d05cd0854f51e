#pragma once

#include <numeric>
#include <vector>

#include <gmock/gmock.h>

#include "harness/devices.hpp"
#include "harness/errors.hpp"

// Last, because of its macros.
#include <lanefuse/qpulib.hpp>

// Apart from namespace lanefuse, which has an Int and a Kernel of its own.
namespace qpulib_test {

using namespace lanefuse::qpulib;  // NOLINT(google-global-names-in-headers)
using lanefuse::test::expect_error;

class OnQpus : public lanefuse::test::OnEachDevice {
 protected:
  template <class... P>
  Kernel<P...> on_device(void (*function)(P...), int qpus = 1) const {
    Kernel<P...> kernel = compile(function);
    kernel.setDevice(device());
    kernel.setNumQPUs(qpus);
    return kernel;
  }

  /// Without a GPU, what is meant for `cuda` runs on `check`.
  [[nodiscard]] bool reports_faults() const {
    return GetParam() == "vc4-sim" || GetParam() == "check" || device().name() == "cuda-rehearsal";
  }
};

/// Element k is `first` + k.
template <class T>
SharedArray<T> counting(int size, T first) {
  SharedArray<T> array(size);
  std::iota(array.getPointer(), array.getPointer() + size, first);
  return array;
}

/// Expects element k to be `expected(k)`.
template <class T, class Expected>
void expect_each(const SharedArray<T>& array, const Expected& expected) {
  std::vector<T> due(array.size);
  for (int k = 0; k < std::ssize(due); ++k) due[k] = static_cast<T>(expected(k));
  EXPECT_EQ(std::vector(array.getPointer(), array.getPointer() + array.size), due);
}

}  // namespace qpulib_test
