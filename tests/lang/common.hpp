#pragma once

#include <vector>

#include <gmock/gmock.h>
#include <lanefuse/kernel.hpp>

#include "harness/devices.hpp"
#include "harness/errors.hpp"

namespace lanefuse::test {

using testing::Each;
using testing::ElementsAre;

/// `element(i)` for i from 0 to `size`.
template <class T, class F>
std::vector<T> tabulate(int size, F element) {
  std::vector<T> elements(size);
  for (int i = 0; i < size; ++i) elements[i] = element(i);
  return elements;
}

/// What `size` work-items compute from their ids.
template <class T, class F>
std::vector<T> per_item(const Device& device, int size, F compute,
                        const KernelOptions& options = {}) {
  const Kernel<void(Ptr<T>)> kernel(
      "per_item", [&](Ptr<T> out) { out[global_id()] = compute(global_id()); }, options);
  const Buffer<T> out(device, size);
  kernel.launch(device, {.global = size}, out);
  return out.to_vector();
}

}  // namespace lanefuse::test
