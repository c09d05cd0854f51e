// Fills in a sparse matrix of ratings as mean + U V', by alternating least squares. Each half-step
// solves one small system for each row, all at once, by conjugate gradients.

#include <chrono>
#include <cmath>
#include <iostream>

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <lanefuse/lanefuse.hpp>

namespace lf = lanefuse;
using lf::Array;

namespace {

struct Settings {
  std::string file;
  std::string device;
  std::string output;
  int rank = 16;
  int iterations = 10;
  int solver_steps = 4;
  double penalty = 0.05;
  double holdout = 0.1;
  std::uint64_t seed = 1;
};

Array row_sums(Array x) { return lf::sum(std::move(x), {.axes = {1}, .keepdims = true}); }

/// Moves each row of `own` towards the best fit to its row of `ratings`, with `other` held fixed.
Array improve(const Array& ratings, Array own, const Array& other, const Settings& settings) {
  const Array is_rated = lf::with_values(ratings, 1);
  const Array ridge = settings.penalty * lf::maximum(row_sums(is_rated), 1);
  // The inner product is computed only where there is a rating.
  const auto normal_matrix_times = [&](const Array& x) {
    return lf::matmul(is_rated * lf::matmul(x, other.T()), other) + ridge * x;
  };
  const auto ratio = [](const Array& a, const Array& b) { return lf::where(b > 0, a / b, 0); };

  Array residual = lf::matmul(ratings, other) - normal_matrix_times(own);
  Array direction = residual;
  Array size = row_sums(residual * residual);
  for (int step = 0; step < settings.solver_steps; ++step) {
    lf::eval(own, residual, direction, size);
    const Array image = normal_matrix_times(direction);
    const Array length = ratio(size, row_sums(direction * image));
    own += length * direction;
    residual -= length * image;
    const Array new_size = row_sums(residual * residual);
    direction = residual + ratio(new_size, size) * direction;
    size = new_size;
  }
  lf::eval(own);
  return own;
}

double root_mean_square(const Array& errors) {
  return std::sqrt(lf::sum(errors * errors).item<double>() / static_cast<double>(errors.nnz()));
}

std::string describe_error(const Array& ratings, const Array& predicted) {
  if (ratings.nnz() == 0) return "-";
  return fmt::format("{:.4f}", root_mean_square(ratings - lf::with_values(ratings, 1) * predicted));
}

/// The entries of `matrix` for which `is_chosen` equals `wanted`.
Array part_of(const Array& matrix, const std::vector<bool>& is_chosen, bool wanted) {
  std::vector<std::int64_t> numbers;
  for (std::int64_t k = 0; k < matrix.nnz(); ++k) {
    if (is_chosen[k] == wanted) numbers.push_back(k);
  }
  const Array taken = lf::asarray(numbers, matrix.device());
  const lf::Triplets all = lf::triplets(matrix);
  return lf::from_triplets(all.rows[taken], all.columns[taken], all.values[taken], matrix.shape());
}

void run(const Settings& settings) {
  const lf::Device device =
      settings.device.empty() ? lf::default_device() : lf::device(settings.device);
  const Array ratings =
      lf::to_csr(lf::load(settings.file, {.device = device, .dtype = lf::float32}));
  if (!lf::all(lf::isfinite(lf::triplets(ratings).values)).item<bool>()) {
    throw std::runtime_error(settings.file + " has ratings that are not finite; leave those out");
  }
  const std::vector<Array> keys = lf::random::split(lf::random::key(settings.seed, device), 2);
  const auto is_held_out =
      lf::random::bernoulli(keys[0], {ratings.nnz()}, settings.holdout).to_vector<bool>();
  Array training = part_of(ratings, is_held_out, false);
  Array held_out = part_of(ratings, is_held_out, true);
  if (training.nnz() == 0) throw std::runtime_error(settings.file + " leaves no ratings to fit");
  fmt::print("{} x {} on {}: {} ratings to fit and {} held out\n", ratings.shape(0),
             ratings.shape(1), device.name(), training.nnz(), held_out.nnz());

  const auto mean = lf::mean(lf::triplets(training).values).item<float>();
  training -= lf::with_values(training, mean);
  held_out -= lf::with_values(held_out, mean);
  const Array by_column = training.T();
  Array u = lf::zeros({ratings.shape(0), settings.rank}, device);
  Array v =
      lf::random::normal(keys[1], {ratings.shape(1), settings.rank}) / std::sqrt(settings.rank);
  lf::eval(training, held_out, by_column, u, v);

  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; done <= settings.iterations; ++done) {
    if (done > 0) {
      u = improve(training, u, v, settings);
      v = improve(by_column, v, u, settings);
    }
    const std::string fitted = describe_error(training, lf::matmul(u, v.T()));
    const std::string unseen = describe_error(held_out, lf::matmul(u, v.T()));
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::cout << fmt::format("iteration {:3}  training RMSE {}  held-out RMSE {}  {:.2f} s", done,
                             fitted, unseen, time.count())
              << '\n'
              << std::flush;
  }
  if (settings.output.empty()) return;
  lf::save(settings.output + "u.npy", u);
  lf::save(settings.output + "v.npy", v);
  fmt::print("the model is {0} + U V', with U in {1}u.npy and V in {1}v.npy\n", mean,
             settings.output);
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  CLI::App app("Fits mean + U V' to the stored entries of a matrix, by alternating least squares");
  app.option_defaults()->always_capture_default();
  app.add_option("file", settings.file, "A .mtx file; in a .npy or .csv file, 0 means unrated")
      ->required();
  app.add_option("--rank", settings.rank, "Columns of U and V")->check(CLI::Range(1, 4096));
  app.add_option("--iterations", settings.iterations)->check(CLI::Range(1, 1000000));
  app.add_option("--solver-steps", settings.solver_steps, "Conjugate gradient steps for each half")
      ->check(CLI::Range(1, 4096));
  app.add_option("--penalty", settings.penalty, "Ridge penalty for each rating")
      ->check(CLI::Range(0.0, 1e6));
  app.add_option("--holdout", settings.holdout, "Share of the ratings kept for testing")
      ->check(CLI::Range(0.0, 0.9));
  app.add_option("--seed", settings.seed);
  app.add_option("--device", settings.device, "By default, the fastest present");
  app.add_option("--output", settings.output, "Saves the factors as PREFIXu.npy and PREFIXv.npy")
      ->type_name("PREFIX");
  try {
    app.parse(argc, argv);
    run(settings);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
