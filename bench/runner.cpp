// Times one workload on Lanefuse for run.py, and prints the result as JSON.

#include <iostream>

#include <CLI/CLI.hpp>
#include <lanefuse/compile.hpp>
#include <lanefuse/eval.hpp>
#include <lanefuse/io.hpp>
#include <lanefuse/sparse.hpp>
#include <nlohmann/json.hpp>

#include "timing.hpp"

namespace lf = lanefuse;

namespace {

struct Settings {
  std::string device;
  std::string workload;
  std::vector<std::string> inputs;
  std::string output_stem;
  double batch_seconds = 0;
  bool compiled = false;
  std::vector<std::int64_t> sparse_shape;
};

using bench::Call;
using bench::median_seconds;
using bench::seconds_per_call;

nlohmann::json measure(const Settings& settings) {
  const lf::Device device =
      settings.device.empty() ? lf::default_device() : lf::device(settings.device);
  nlohmann::json report = {{"device", device.name()}, {"description", device.description()}};
  if (settings.workload.empty()) return report;

  bench::Arrays inputs;
  for (const std::string& path : settings.inputs) inputs.push_back(lf::load(path, device));
  if (!settings.sparse_shape.empty()) {
    inputs.at(2) = lf::from_csr(inputs[0], inputs.at(1), inputs.at(2), settings.sparse_shape);
    inputs.erase(inputs.begin(), inputs.begin() + 2);
  }
  const bench::Expression expression = bench::expressions().at(settings.workload);
  const auto compiled = lf::compile(expression);
  const Call call = [&] {
    if (settings.compiled) return compiled(inputs);
    bench::Arrays outputs = expression(inputs);
    lf::eval(outputs);
    return outputs;
  };

  const double first = seconds_per_call(device, call, 1);
  const lf::Stats stats = lf::stats(device);
  const double steady = median_seconds(device, call, settings.batch_seconds);
  const bench::Arrays outputs = settings.output_stem.empty() ? bench::Arrays{} : call();
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    lf::save(settings.output_stem + std::to_string(k) + ".npy", outputs[k]);
  }
  report.update({{"first_ms", 1e3 * first},
                 {"ms", 1e3 * steady},
                 {"launches", stats.launches},
                 {"compilations", stats.compilations},
                 {"disk_cache_hits", stats.disk_cache_hits}});
  return report;
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  CLI::App app("Times one benchmark workload; without one, names the device");
  app.add_option("--device", settings.device);
  app.add_option("--workload", settings.workload)->check(CLI::IsMember(bench::expressions()));
  app.add_option("--inputs", settings.inputs, ".npy files");
  app.add_option("--sparse-shape", settings.sparse_shape,
                 "The first three inputs are the CSR parts of a matrix of this shape");
  app.add_option("--output-stem", settings.output_stem, "Results go to STEM0.npy and on");
  app.add_option("--batch-seconds", settings.batch_seconds);
  app.add_flag("--compiled", settings.compiled, "Call it through lf::compile");
  CLI11_PARSE(app, argc, argv);
  try {
    std::cout << measure(settings) << '\n';
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
