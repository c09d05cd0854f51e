#pragma once

// A user's own data for the examples: its command-line options, loading it, and holding out rows.

#include <functional>
#include <string>
#include <vector>

#include <lanefuse/lanefuse.hpp>

namespace CLI {
class App;
}

namespace examples {

namespace lf = lanefuse;

struct Dataset {
  /// A row for each example; dense or sparse. Integers keep their type, and floats are float32.
  lf::Array x;
  /// The distinct labels, rising; empty if there are none.
  std::vector<double> classes;
  /// For each row, the position of its label in `classes`.
  lf::Array labels;
  /// For each row, its weight in a mean over the training rows, or over the held-out ones.
  lf::Array training;
  lf::Array held_out;
  std::int64_t held_out_rows = 0;
};

struct DataOptions {
  std::string path;
  std::string labels_path;
  std::string label_column;
  std::vector<std::string> columns;
  lf::LoadOptions format;
  std::string device;
  double held_out_share = 0.2;
  unsigned seed = 1;
};

/// Parses the command line and calls `work`. Gives the exit status: 1 for a failure and 2 for wrong
/// usage.
int run_program(CLI::App& app, int argc, char** argv, const std::function<void()>& work);
/// The same, but adds `options` to the command line first, and loads the data for `work`.
int run_on_dataset(CLI::App& app, int argc, char** argv, DataOptions& options,
                   const std::function<void(const Dataset&)>& work);

/// Refuses, before any work is done, a name that has no folder or none of the `endings`.
void add_output_option(CLI::App& app, const std::string& name, std::string& path,
                       const std::string& description,
                       const std::vector<std::string>& endings = {".npy", ".csv", ".tsv"});
/// Does nothing for an empty path.
void save_output(const std::string& path, const lf::Array& result);

/// A row for each position, which is true in the column of that number.
inline lf::Array one_hot(lf::Array positions, std::int64_t count) {
  const lf::Array columns = lf::arange(count, positions.dtype(), positions.device());
  return lf::expand_dims(std::move(positions), 1) == columns;
}

}  // namespace examples
