// Times a training step of the LeNet example, for run_lenet.py.

#include <string>

#include <fmt/core.h>
#include <lanefuse/compile.hpp>
#include <lanefuse/creation.hpp>
#include <lanefuse/io.hpp>

#include "lenet_model.hpp"
#include "timing.hpp"

namespace lf = lanefuse;

namespace {

/// Prints the losses of the first steps, and then the milliseconds of a step.
template <class Train>
void measure(const Train& train, const std::string& folder, double batch_seconds) {
  constexpr int checked_steps = 5;
  const lf::Device device = lf::default_device();
  const auto batch = lf::load_npz(folder + "/batch.npz");
  lf::nn::Weights weights = lf::nn::load_weights(folder + "/weights.npz", lenet::network());
  lf::nn::OptimiserState state = lf::nn::Adam().init(weights);
  const auto step = [&] {
    lf::Array loss;
    std::tie(loss, weights, state) =
        train(weights, state, batch.at("pixels"), batch.at("labels"), batch.at("rate"));
    return bench::Arrays{loss};
  };
  for (int k = 0; k < checked_steps; ++k) fmt::print("{} ", step().front().template item<double>());
  fmt::print("{}\n", 1e3 * bench::median_seconds(device, step, batch_seconds));
}

}  // namespace

int main(int argc, char** argv) try {
  const lf::Device device = lf::default_device();
  if (argc == 1) {
    fmt::print("{}\n{}\n", device.name(), device.description());
  } else if (argc == 3) {
    measure(lf::compile(lenet::train), argv[1], std::stod(argv[2]));
  } else {
    fmt::print(stderr, "usage: {} [FOLDER BATCH_SECONDS]\n", argv[0]);
    return 2;
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
