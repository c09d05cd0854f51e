#pragma once

#include <string>
#include <vector>

#include <fmt/core.h>
#include <lanefuse/program.hpp>

#include "harness/devices.hpp"

namespace lanefuse::test {

class WithOpenCl : public OnEachDevice {
 protected:
  /// Runs the source's kernel `k`, whose first parameter points at `count` results.
  template <class T, class... Arguments>
  std::vector<T> results(const std::string& source, std::size_t count, const LaunchOptions& launch,
                         const Arguments&... arguments) const {
    const Buffer<T> out(device(), count);
    Program::from_opencl(source).kernel("k").launch(device(), launch, out, arguments...);
    return out.to_vector();
  }

  /// What `body` puts, as one item. `before` stands at the top of the source.
  [[nodiscard]] std::vector<double> put_by(const std::string& body,
                                           const std::string& before = "") const {
    std::vector<double> put = results<double>(
        fmt::format(
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
            "#define put(...) (out[++count] = (__VA_ARGS__))\n"
            "#define put2(v) (put((v).s0), put((v).s1))\n"
            "#define put3(v) (put2(v), put((v).s2))\n"
            "#define put4(v) (put3(v), put((v).s3))\n{}\n"
            "kernel void k(global double* out, int one) {{ int count = 0; {}; out[0] = count; }}",
            before, body),
        100, {.global = {1}}, 1);
    return {put.begin() + 1, put.begin() + 1 + static_cast<int>(put[0])};
  }
};

using Numbers = std::vector<double>;

}  // namespace lanefuse::test
