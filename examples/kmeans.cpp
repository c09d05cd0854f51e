// Lloyd's algorithm, from k-means++ starts.

#include <cstdio>
#include <limits>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "dataset.hpp"

namespace {

using namespace examples;
using lf::Array;

struct Options {
  int clusters = 8;
  int steps = 100;
  int starts = 3;
  double tolerance = 1e-5;
  std::string centres_path;
  std::string assignments_path;
};

Array squared_lengths(const Array& rows) {
  const Array reals = rows.astype(lf::float32);
  return lf::sum(reals * reals, {.axes = {1}});
}

/// For each row, its nearest centre and the squared distance to it.
std::pair<Array, Array> nearest(const Array& x, const Array& centres) {
  const Array excess = squared_lengths(centres) - 2 * lf::matmul(x, centres.T());
  return {lf::argmin(excess, {.axes = {1}}),
          lf::maximum(lf::min(excess, {.axes = {1}}) + squared_lengths(x), 0)};
}

/// Draws each centre from the training rows, with odds that follow the distance from those so far.
Array first_centres(const Dataset& data, int count, const Array& key) {
  const auto draw = lf::compile([&](const Array& odds, const Array& own_key) {
    // The winner of a race of exponential times is a draw in proportion to the rates.
    const Array times = -lf::log(lf::random::uniform(own_key, odds.shape()));
    const Array row =
        lf::argmax(lf::where(data.training > 0, odds / times, -1), {.keepdims = true});
    const Array centre = lf::matmul(one_hot(row, odds.size()).astype(lf::float32), data.x);
    return std::pair{centre, nearest(data.x, centre).second};
  });
  std::vector<Array> centres;
  Array odds = lf::ones_like(data.training);
  for (const Array& own_key : lf::random::split(key, count)) {
    const auto [centre, distances] = draw(odds, own_key);
    odds = centres.empty() ? distances : lf::minimum(odds, distances);
    centres.push_back(centre);
  }
  return lf::concat(centres);
}

/// The sum of each cluster's rows: a histogram whose values are vectors. That would make sparse
/// rows dense, so they are summed by a product.
Array cluster_sums(const Array& x, const Array& cluster, std::int64_t count) {
  if (x.is_sparse()) return lf::matmul(one_hot(cluster, count).astype(lf::float32).T(), x);
  return lf::segment_sum(x.astype(lf::float32), cluster, count);
}

/// Held-out rows get the key -1, which a histogram drops.
Array of_training_rows(const Array& training, const Array& keys) {
  return lf::where(training > 0, keys, -1);
}

/// The moved centres, and the mean squared distance to them before the move.
std::pair<Array, Array> lloyd_step(const Array& x, const Array& training, const Array& centres) {
  const auto [closest, distance] = nearest(x, centres);
  const Array cluster = of_training_rows(training, closest);
  const std::int64_t count = centres.shape(0);
  const Array sizes = lf::expand_dims(lf::bincount(cluster, count), 1);
  return {lf::where(sizes > 0, cluster_sums(x, cluster, count) / sizes, centres),
          lf::vecdot(distance, training)};
}

Array best_centres(const Dataset& data, const Options& options, unsigned seed) {
  constexpr int steps_per_report = 10;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto step = lf::compile(lloyd_step);
  const Array key = lf::random::key(seed, data.x.device());
  Array best;
  double least_spread = infinity;
  for (int start = 1; start <= options.starts; ++start) {
    Array centres = first_centres(data, options.clusters, lf::random::fold_in(key, start));
    double spread = infinity;
    bool is_done = false;
    for (int number = 1; !is_done; ++number) {
      const auto [moved, distance] = step(data.x, data.training, centres);
      centres = moved;
      const double before = std::exchange(spread, distance.item<double>());
      is_done = number == options.steps || spread >= before * (1 - options.tolerance);
      if (is_done || number % steps_per_report == 1) {
        fmt::print("start {} of {}, step {:3}: mean squared distance {:.6g}\n", start,
                   options.starts, number, spread);
        std::fflush(stdout);
      }
    }
    if (start == 1 || spread < least_spread)
      std::tie(best, least_spread) = std::pair(centres, spread);
  }
  return best;
}

/// Each cluster stands for the class of most of its training rows.
double held_out_accuracy(const Dataset& data, const Array& cluster, int clusters) {
  const Array votes = lf::reduce_by_index(
      lf::zeros({clusters, data.classes.size()}, lf::int64, cluster.device()),
      {of_training_rows(data.training, cluster), data.labels}, 1, lf::monoid::add);
  const Array predicted = lf::argmax(votes, {.axes = {1}})[cluster];
  return lf::sum((predicted == data.labels) * data.held_out).item<double>();
}

void cluster_rows(const Dataset& data, const Options& options, unsigned seed) {
  if (const std::int64_t rows = data.x.shape(0) - data.held_out_rows; rows < options.clusters) {
    throw std::runtime_error(fmt::format(
        "{} training rows are too few for {} clusters; lower --clusters", rows, options.clusters));
  }
  const Array centres = best_centres(data, options, seed);
  const auto [cluster, distance] = nearest(data.x, centres);
  lf::eval(cluster, distance);
  if (data.held_out_rows > 0) {
    fmt::print("held-out mean squared distance: {:.6g}\n",
               lf::vecdot(distance, data.held_out).item<double>());
    if (!data.classes.empty()) {
      fmt::print("held-out accuracy: {:.2f}%\n",
                 100 * held_out_accuracy(data, cluster, options.clusters));
    }
  }
  save_output(options.centres_path, centres);
  save_output(options.assignments_path, cluster);
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("k-means clustering; labels, if there are any, only score the clusters");
  DataOptions data_options;
  Options options;
  const CLI::Range count(1, 1000000);
  app.add_option("-k,--clusters", options.clusters, "How many centres to find")
      ->check(count)
      ->capture_default_str();
  app.add_option("--steps", options.steps, "The most steps from each start")
      ->check(count)
      ->capture_default_str();
  app.add_option("--starts", options.starts, "Random starts, of which the best is kept")
      ->check(count)
      ->capture_default_str();
  app.add_option("--tolerance", options.tolerance, "Stops when a step gains less than this share")
      ->check(CLI::Range(0.0, 0.5))
      ->capture_default_str();
  add_output_option(app, "--centres", options.centres_path, "Saves a row for each cluster");
  add_output_option(app, "--assignments", options.assignments_path, "Saves each row's cluster");
  return run_on_dataset(app, argc, argv, data_options, [&](const Dataset& data) {
    cluster_rows(data, options, data_options.seed);
  });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
