#include "timing.hpp"

#include <algorithm>
#include <array>
#include <chrono>

namespace bench {

namespace lf = lanefuse;

double seconds_per_call(const lf::Device& device, const Call& call, std::int64_t calls) {
  device.synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (std::int64_t done = 0; done < calls; ++done) call();
  device.synchronize();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return time.count() / static_cast<double>(calls);
}

double median_seconds(const lf::Device& device, const Call& call, double batch_seconds) {
  const double estimate = seconds_per_call(device, call, 3);
  const auto calls = std::max<std::int64_t>(1, static_cast<std::int64_t>(batch_seconds / estimate));
  std::array<double, 5> batches{};
  for (double& batch : batches) batch = seconds_per_call(device, call, calls);
  std::ranges::sort(batches);
  return batches[batches.size() / 2];
}

}  // namespace bench
