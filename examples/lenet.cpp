// Trains a convolutional network on Fashion-MNIST.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "dataset.hpp"
#include "fashion_mnist.hpp"
#include "lenet_model.hpp"

namespace {

namespace lf = lanefuse;
namespace nn = lf::nn;
using fashion_mnist::Examples;

struct Options {
  std::string folder = fashion_mnist::default_directory;
  std::string device;
  std::string load;
  std::string save = "lenet.npz";
  int epochs = 6;
  int batch = 128;
  double rate = 0.003;
  unsigned seed = 1;
};

Examples load_images(const Options& options, const std::string& part, const lf::Device& device) {
  Examples images = fashion_mnist::load(options.folder, part, device);
  if (images.pixels.shape() !=
      lf::Shape{images.labels.size(), lenet::image_side * lenet::image_side}) {
    throw std::runtime_error(
        fmt::format("{} in {} is not an image of 28 x 28 for each label", part, options.folder));
  }
  return images;
}

double percent_right(const nn::Weights& weights, const Examples& test) {
  // The windows of all the images at once would take most of a gigabyte.
  constexpr std::int64_t batch = 500;
  std::int64_t right = 0;
  for (std::int64_t first = 0; first < test.labels.size(); first += batch) {
    const lf::Slice rows{first, first + batch};
    const lf::Array guesses = lf::argmax(lenet::scores(weights, test.pixels[rows]), {.axes = 1});
    right += lf::count_nonzero(guesses == test.labels[rows]).item<std::int64_t>();
  }
  return 100.0 * static_cast<double>(right) / static_cast<double>(test.labels.size());
}

nn::Weights train(nn::Weights weights, const Examples& images, const Examples& test,
                  const Options& options) {
  const lf::Device device = images.pixels.device();
  const auto step = lf::compile([&](const nn::Weights& now, const nn::OptimiserState& state,
                                    const lf::Array& rows, const lf::Array& rate) {
    return lenet::train(now, state, images.pixels[rows], images.labels[rows], rate);
  });
  std::vector<std::int32_t> order(images.labels.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 engine(options.seed);
  const std::int64_t batch = std::min<std::int64_t>(options.batch, std::ssize(order));
  const std::int64_t steps = std::ssize(order) / batch;
  nn::OptimiserState state = nn::Adam().init(weights);

  for (int epoch = 0; epoch < options.epochs; ++epoch) {
    const auto start = std::chrono::steady_clock::now();
    std::ranges::shuffle(order, engine);
    const lf::Array shuffled = lf::asarray(order, device);
    std::vector<lf::Array> losses(steps);
    for (std::int64_t k = 0; k < steps; ++k) {
      const double progress =
          (epoch + static_cast<double>(k) / static_cast<double>(steps)) / options.epochs;
      const double rate = options.rate * (1 + std::cos(std::numbers::pi * progress)) / 2;
      std::tie(losses[k], weights, state) =
          step(weights, state, shuffled[lf::Slice{k * batch, (k + 1) * batch}], rate);
    }
    double loss = 0;
    for (const lf::Array& each : losses) loss += each.item<double>() / static_cast<double>(steps);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (!std::isfinite(loss))
      throw std::runtime_error(
          "the loss is not finite; lower --rate, and check that labels are below 10");
    fmt::print("epoch {:2} of {}: loss {:.4f}, test accuracy {:.2f}%, {:.2f} s\n", epoch + 1,
               options.epochs, loss, percent_right(weights, test), time.count());
    std::fflush(stdout);
  }
  return weights;
}

void run(const Options& options) {
  const lf::Device device =
      options.device.empty() ? lf::default_device() : lf::device(options.device);
  nn::Weights weights = options.load.empty()
                            ? lenet::network().init(lf::random::key(options.seed, device))
                            : nn::load_weights(options.load, lenet::network(), device);
  const Examples test = load_images(options, "t10k", device);
  if (options.epochs > 0) {
    const Examples images = load_images(options, "train", device);
    fmt::print("LeNet on {} images, on {} ({})\n", images.labels.size(), device.name(),
               device.description());
    weights = train(weights, images, test, options);
    nn::save_weights(options.save, weights);
    fmt::print("saved {}\n", options.save);
  }
  fmt::print("test accuracy: {:.2f}% of {} images\n", percent_right(weights, test),
             test.labels.size());
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Trains a LeNet-style network on Fashion-MNIST");
  app.option_defaults()->always_capture_default();
  Options options;
  app.add_option("folder", options.folder, "Holds the four IDX files");
  app.add_option("--epochs", options.epochs, "Passes over the images; 0 only tests")
      ->check(CLI::Range(0, 1000000));
  app.add_option("--batch", options.batch, "Images in each step")->check(CLI::Range(1, 1000000));
  app.add_option("--rate", options.rate, "Adam's first rate, which falls to 0 along a cosine")
      ->check(CLI::Range(0.0, 10.0));
  app.add_option("--seed", options.seed, "For the first weights and the order of the images");
  app.add_option("--load", options.load, "Starts from the weights in this file");
  examples::add_output_option(app, "--save", options.save, "Receives the trained weights",
                              {".npz"});
  app.add_option("--device", options.device, "By default the fastest present");
  return examples::run_program(app, argc, argv, [&] { run(options); });
}
