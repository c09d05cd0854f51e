#pragma once

#include <bit>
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
    // Where there is no double, a float goes as its bits, and the next slot says so.
    const bool has_double = device().supports(float64);
    const char* put =
        has_double ? "(count += 2, ((global double*)out)[count] = (__VA_ARGS__))"
                   : "(count += 2, out[count + 1] = REAL(__VA_ARGS__), out[count] = "
                     "REAL(__VA_ARGS__) ? as_uint((float)(__VA_ARGS__)) : (long)(__VA_ARGS__))";
    const std::vector<std::int64_t> slots = results<std::int64_t>(
        fmt::format(
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
            "#define REAL(...) ((__typeof__((__VA_ARGS__) + 0))0.5f != 0)\n"
            "#define put(...) {}\n"
            "#define put2(v) (put((v).s0), put((v).s1))\n"
            "#define put3(v) (put2(v), put((v).s2))\n"
            "#define put4(v) (put3(v), put((v).s3))\n{}\n"
            "kernel void k(global long* out, int one) {{ int count = 0; {}; out[0] = count; }}",
            put, before, body),
        200, {.global = {1}}, 1);
    std::vector<double> numbers;
    for (std::int64_t at = 2; at <= slots[0]; at += 2) {
      numbers.push_back(has_double ? std::bit_cast<double>(slots[at])
                        : slots[at + 1] != 0
                            ? double{std::bit_cast<float>(static_cast<std::uint32_t>(slots[at]))}
                            : static_cast<double>(slots[at]));
    }
    return numbers;
  }
};

using Numbers = std::vector<double>;

}  // namespace lanefuse::test
