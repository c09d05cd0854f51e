#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "linear_model.hpp"

namespace examples {

int run_classifier(int argc, char** argv, const std::string& description, const Loss& loss) {
  CLI::App app(description);
  DataOptions data_options;
  TrainingOptions options;
  std::string weights_path;
  std::string predictions_path;
  app.add_option("--steps", options.steps, "Passes over the data")
      ->check(CLI::Range(1, 1000000000))
      ->capture_default_str();
  app.add_option("--l2", options.l2, "The penalty on squared weights")
      ->check(CLI::Range(0.0, 1e6))
      ->capture_default_str();
  add_output_option(app, "--weights", weights_path,
                    "Saves a row for each feature and one of biases, with a column for each class");
  add_output_option(app, "--predictions", predictions_path, "Saves a label for each row");

  return run_on_dataset(app, argc, argv, data_options, [&](const Dataset& data) {
    if (data.classes.size() < 2) {
      throw std::runtime_error(
          "it takes labels of two classes or more, from --labels or --label-column");
    }
    const Weights weights = Trainer(data, loss, options).train();
    const lf::Array predicted = predict(data.x, weights);
    lf::eval(predicted);
    const auto percent_right = [&](const lf::Array& rows) {
      return 100 * lf::sum((predicted == data.labels) * rows).item<double>();
    };
    fmt::print("training accuracy: {:.2f}%\n", percent_right(data.training));
    if (data.held_out_rows > 0)
      fmt::print("held-out accuracy: {:.2f}%\n", percent_right(data.held_out));
    save_output(weights_path, weights);
    save_output(predictions_path, lf::asarray(data.classes, data.x.device())[predicted]);
  });
}

}  // namespace examples
