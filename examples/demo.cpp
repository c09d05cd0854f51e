// Ten-class logistic regression on Fashion-MNIST. The pixels stay uint8 in memory; each kernel
// converts them as it reads.

#include <chrono>
#include <numeric>
#include <string_view>

#include <fmt/core.h>

#include "fashion_mnist.hpp"
#include "linear_model.hpp"

namespace {

using namespace examples;

template <class Action>
double milliseconds_per_call(const lf::Device& device, const Action& action) {
  constexpr int calls = 5;
  action();
  device.synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) action();
  device.synchronize();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
             .count() /
         calls;
}

Dataset all_for_training(const fashion_mnist::Examples& images) {
  Dataset data;
  data.x = images.pixels;
  data.labels = images.labels;
  data.classes.resize(fashion_mnist::classes);
  std::iota(data.classes.begin(), data.classes.end(), 0);
  const std::int64_t rows = data.x.shape(0);
  data.training = lf::full({rows}, 1.0 / static_cast<double>(rows), lf::float32, data.x.device());
  return data;
}

void show_plan_and_times(const Trainer& trainer, const lf::Device& device) {
  const Trainer::State state = trainer.start();
  const lf::Array momentum = lf::asarray(0.9F, device);
  lf::eval(std::get<0>(state), momentum);
  const Trainer::State next = trainer.step(state, momentum);
  fmt::print("\nThe plan of one step: {}\n",
             lf::explain(std::get<0>(next), std::get<1>(next), std::get<2>(next)));

  const auto step =
      lf::compile([&](const Trainer::State& from) { return trainer.step(from, momentum); });
  const double fused = milliseconds_per_call(device, [&] { step(state); });
  const lf::ScopedOptions no_fusion({.fusion = false});
  const double unfused = milliseconds_per_call(device, [&] { step(state); });
  fmt::print("time per step: {:.3f} ms fused, {:.3f} ms unfused ({:.1f}x)\n", fused, unfused,
             unfused / fused);
}

void run(const std::string& directory) {
  const lf::Device device = lf::default_device();
  const fashion_mnist::Examples train = fashion_mnist::load(directory, "train", device);
  const fashion_mnist::Examples test = fashion_mnist::load(directory, "t10k", device);
  fmt::print("Ten kinds of clothing: logistic regression on {} images, on {} ({})\n\n",
             train.pixels.shape(0), device.name(), device.description());

  const Trainer trainer(all_for_training(train), cross_entropy, {.steps = 150});
  const lf::Array correct = predict(test.pixels, trainer.train()) == test.labels;
  fmt::print("\ntest accuracy: {:.2f}% of {} images\n", 100 * lf::mean(correct).item<float>(),
             correct.size());
  show_plan_and_times(trainer, device);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2 || (argc == 2 && std::string_view(argv[1]).starts_with('-'))) {
    fmt::print(stderr, "usage: {} [FOLDER]\nFOLDER holds Fashion-MNIST; the default is {}\n",
               argv[0], fashion_mnist::default_directory);
    return 2;
  }
  try {
    run(argc == 2 ? argv[1] : fashion_mnist::default_directory);
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}
