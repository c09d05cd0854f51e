// Sweeps the width of the Row group's matrices at a fixed size, to show any cliff.

#include <cstdio>
#include <iostream>

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <lanefuse/lanefuse.hpp>

#include "timing.hpp"

namespace lf = lanefuse;
using bench::Arrays;

namespace {

struct Settings {
  std::vector<std::string> workloads = {"log_softmax", "mv_chain_1000", "logreg_grad",
                                        "mlogreg_hv",  "cbind_row",     "kmeans_assign"};
  std::vector<std::int64_t> widths = {2,    3,    4,    5,     8,     10,    16,
                                      17,   32,   33,   64,    100,   255,   520,
                                      1000, 2049, 4096, 10000, 20001, 40000, 100000};
  std::int64_t elements = 0;
  double batch_seconds = 0.002;
};

std::vector<lf::Shape> shapes(const std::string& workload, std::int64_t rows, std::int64_t width) {
  if (workload == "mv_chain_1000") return {{rows, width}, {width}};
  if (workload == "logreg_grad") return {{rows, width}, {width}, {rows}};
  if (workload == "mlogreg_hv") return {{rows, width}, {width, 4}, {rows, 4}};
  if (workload == "cbind_row") return {{rows, width}, {rows, width / 4 + 1}};
  if (workload == "kmeans_assign") return {{rows, width}, {8, width}};
  return {{rows, width}};
}

struct Measurement {
  double seconds = 0;
  lf::Array result;
  /// Of the inputs and the result.
  double bytes = 0;
};

Measurement measure(const Settings& settings, const std::string& workload,
                    const std::vector<lf::Shape>& shapes, bool fusion) {
  Arrays inputs;
  for (const lf::Shape& shape : shapes) {
    inputs.push_back(lf::random::uniform(lf::random::key(inputs.size()), shape) * 2 - 0.9);
  }
  lf::eval(inputs);
  const lf::ScopedOptions options({.fusion = fusion});
  const bench::Call call = [&] {
    Arrays outputs = bench::expressions().at(workload)(inputs);
    lf::eval(outputs);
    return outputs;
  };
  Measurement measured{.result = call().front()};
  measured.seconds = bench::median_seconds(lf::default_device(), call, settings.batch_seconds);
  inputs.push_back(measured.result);
  for (const lf::Array& array : inputs) measured.bytes += static_cast<double>(array.nbytes());
  return measured;
}

/// Near ties may give another position.
bool agree(const lf::Array& a, const lf::Array& b) {
  if (a.dtype() == lf::int64) return lf::mean(a != b).item<double>() < 0.01;
  return lf::sqrt(lf::sum(lf::square(a - b)) / lf::sum(lf::square(b))).item<double>() < 1e-4;
}

bool sweep(Settings settings) {
  const lf::Device device = lf::default_device();
  if (settings.elements == 0) settings.elements = device.name() == "cpu" ? 1 << 25 : 1 << 27;
  const Measurement read = measure(settings, "read_all", {{4 * settings.elements}}, true);
  fmt::print("{}, {} elements\nTime over the floor / speed-up over the unfused plan\n{:>7}",
             device.description(), settings.elements, "width");
  for (const std::string& workload : settings.workloads) fmt::print("{:>15}", workload);
  bool all_agree = true;
  for (const std::int64_t width : settings.widths) {
    fmt::print("\n{:7}", width);
    for (const std::string& workload : settings.workloads) {
      const std::vector<lf::Shape> own = shapes(workload, settings.elements / width, width);
      const Measurement fused = measure(settings, workload, own, true);
      const Measurement unfused = measure(settings, workload, own, false);
      const bool agrees = agree(fused.result, unfused.result);
      all_agree = all_agree && agrees;
      const double floor = read.seconds * fused.bytes / read.bytes;
      fmt::print("{:>15}", agrees ? fmt::format("{:.1f} / {:4.1f}", fused.seconds / floor,
                                                unfused.seconds / fused.seconds)
                                  : "DIFFERENT");
      std::fflush(stdout);
    }
  }
  fmt::print("\n");
  return all_agree;
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  CLI::App app("Times the Row group at many widths, fused and unfused, on the default device");
  app.add_option("--only", settings.workloads)->check(CLI::IsMember(settings.workloads));
  app.add_option("--widths", settings.widths)->check(CLI::PositiveNumber);
  app.add_option("--elements", settings.elements, "Of the large matrix")
      ->check(CLI::PositiveNumber);
  app.add_option("--batch-seconds", settings.batch_seconds);
  CLI11_PARSE(app, argc, argv);
  try {
    return sweep(settings) ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
