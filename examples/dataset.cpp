#include "dataset.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <random>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

namespace examples {

namespace {

constexpr std::size_t most_classes = 1000;

template <class... Args>
void require(bool holds, fmt::format_string<Args...> problem, Args&&... args) {
  if (!holds) throw std::runtime_error(fmt::format(problem, std::forward<Args>(args)...));
}

/// A name in the header wins over the position that it might spell.
std::int64_t position_of(const std::string& column, const std::vector<std::string>& names) {
  const auto named = std::ranges::find(names, column);
  if (named != names.end()) return named - names.begin();
  std::int64_t position = 0;
  const char* end = column.data() + column.size();
  const auto [stop, error] = std::from_chars(column.data(), end, position);
  require(error == std::errc() && stop == end, "the data has no column named '{}'", column);
  return position;
}

/// Slices of a sparse matrix are dense, so it is rebuilt from the entries of the other columns.
lf::Array without_column(const lf::Array& table, std::int64_t unwanted) {
  if (!table.is_sparse()) {
    const lf::Slice all;
    return lf::concat({table[{all, lf::Slice{0, unwanted}}], table[{all, lf::Slice{unwanted + 1}}]},
                      1);
  }
  const auto [rows, columns, values] = lf::triplets(table);
  const std::vector<bool> is_kept = (columns != unwanted).to_vector<bool>();
  std::vector<std::int64_t> numbers;
  for (std::int64_t k = 0; k < std::ssize(is_kept); ++k) {
    if (is_kept[k]) numbers.push_back(k);
  }
  const lf::Array kept = lf::asarray(numbers, table.device());
  const lf::Array renumbered = lf::where(columns > unwanted, columns - 1, columns);
  return lf::from_triplets(rows[kept], renumbered[kept], values[kept],
                           {table.shape(0), table.shape(1) - 1});
}

/// The features, and the labels if they are one of the file's columns.
std::pair<lf::Array, lf::Array> load_table(const DataOptions& options, const lf::Device& device) {
  lf::LoadOptions format = options.format;
  format.device = device;
  if (options.columns.empty() && options.label_column.empty()) {
    return {lf::load(options.path, format), {}};
  }
  const std::vector<std::string> names = lf::column_names(options.path, format);
  for (const std::string& column : options.columns) {
    format.columns.emplace_back(position_of(column, names));
  }
  if (options.label_column.empty()) return {lf::load(options.path, format), {}};
  std::int64_t label = position_of(options.label_column, names);
  if (!format.columns.empty()) format.columns.emplace_back(std::exchange(label, -1));
  const lf::Array table = lf::load(options.path, format);
  require(table.ndim() == 2 && label >= -table.shape(1) && label < table.shape(1),
          "{} has shape {}, so it has no column {}", options.path, to_string(table.shape()), label);
  if (label < 0) label += table.shape(1);
  return {without_column(table, label), table[{lf::Slice{}, label}]};
}

lf::Array checked_features(lf::Array x, const std::string& path) {
  require(x.ndim() >= 1 && x.size() > 0, "{} has no features: its shape is {}", path,
          to_string(x.shape()));
  if (x.ndim() != 2) x = lf::reshape(x, {x.shape(0), -1});
  if (lf::is_floating(x.dtype()) || x.dtype() == lf::bool_) x = x.astype(lf::float32);
  lf::eval(x);
  const lf::Array damaged =
      lf::logical_not(lf::isfinite(lf::sum(x, {.axes = {1}, .dtype = lf::float32})));
  require(!lf::any(damaged).item<bool>(),
          "row {} of {}, counting from 0, has a missing or infinite value; fill it in or remove it",
          lf::argmax(damaged).item<std::int64_t>(), path);
  return x;
}

void number_the_classes(Dataset& data, const lf::Array& labels) {
  require(labels.size() == data.x.shape(0), "the data has {} rows, but the labels have shape {}",
          data.x.shape(0), to_string(labels.shape()));
  const std::vector<double> values = labels.to_vector<double>();
  const auto gap = std::ranges::find_if(values, [](double value) { return std::isnan(value); });
  require(gap == values.end(), "row {}, counting from 0, has no label", gap - values.begin());
  std::vector<double>& classes = data.classes = values;
  std::ranges::sort(classes);
  classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
  require(classes.size() <= most_classes,
          "the labels take {} values; they must name at most {} classes", classes.size(),
          most_classes);
  std::vector<std::int32_t> positions(values.size());
  std::ranges::transform(values, positions.begin(), [&](double value) {
    return static_cast<std::int32_t>(std::ranges::lower_bound(classes, value) - classes.begin());
  });
  data.labels = lf::asarray(positions, data.x.device());
}

/// Weights split the rows without copying them, whatever their storage.
void hold_out(Dataset& data, double share, unsigned seed) {
  const std::int64_t rows = data.x.shape(0);
  data.held_out_rows = static_cast<std::int64_t>(share * static_cast<double>(rows));
  std::vector<float> is_held(rows);
  std::fill_n(is_held.begin(), data.held_out_rows, 1);
  std::ranges::shuffle(is_held, std::mt19937(seed));
  const lf::Array held = lf::asarray(is_held, data.x.device());
  data.training = (1 - held) / (rows - data.held_out_rows);
  data.held_out = held / std::max<std::int64_t>(data.held_out_rows, 1);
  lf::eval(data.training, data.held_out);
}

Dataset load_dataset(const DataOptions& options) {
  const lf::Device device =
      options.device.empty() ? lf::default_device() : lf::device(options.device);
  auto [x, labels] = load_table(options, device);
  Dataset data;
  data.x = checked_features(std::move(x), options.path);
  if (!options.labels_path.empty()) labels = lf::load(options.labels_path, device);
  if (!options.labels_path.empty() || !options.label_column.empty())
    number_the_classes(data, labels);
  hold_out(data, options.held_out_share, options.seed);
  fmt::print("{} rows of {} features, {} of them held out, on {} ({})\n", data.x.shape(0),
             data.x.shape(1), data.held_out_rows, device.name(), device.description());
  return data;
}

void add_data_options(CLI::App& app, DataOptions& options) {
  app.add_option("DATA", options.path,
                 "A .npy, .csv, .tsv or .mtx file with a row for each example")
      ->required();
  CLI::Option* file =
      app.add_option("--labels", options.labels_path, "A file with a number for each row");
  app.add_option("--label-column", options.label_column,
                 "Or the name or position of their column; -1 is the last")
      ->excludes(file);
  app.add_option("--columns", options.columns,
                 "The features' names or positions, as in a,b,4; by default all others")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--held-out", options.held_out_share, "The share of rows that is only tested on")
      ->check(CLI::Range(0.0, 0.9))
      ->capture_default_str();
  app.add_option("--seed", options.seed, "For all random choices")->capture_default_str();
  app.add_option("--device", options.device, "By default the fastest present");

  lf::LoadOptions& format = options.format;
  CLI::App* csv = app.add_option_group("CSV", "By default these are worked out from the file");
  csv->add_option("--delimiter", format.delimiter, "The character between cells");
  csv->add_option("--decimal", format.decimal, "The decimal mark");
  csv->add_option("--header", format.header, "Whether the first row holds names: true or false");
  csv->add_option_function<unsigned>(
      "--skip-lines", [&](unsigned lines) { format.skip_lines = lines; },
      "Lines to ignore at the top");
}

}  // namespace

int run_program(CLI::App& app, int argc, char** argv, const std::function<void()>& work) {
  try {
    app.parse(argc, argv);
    work();
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}

int run_on_dataset(CLI::App& app, int argc, char** argv, DataOptions& options,
                   const std::function<void(const Dataset&)>& work) {
  add_data_options(app, options);
  return run_program(app, argc, argv, [&] { work(load_dataset(options)); });
}

void add_output_option(CLI::App& app, const std::string& name, std::string& path,
                       const std::string& description, const std::vector<std::string>& endings) {
  app.add_option(name, path, description)->check([=](const std::string& text) -> std::string {
    const std::filesystem::path file = std::filesystem::absolute(text);
    if (!std::filesystem::is_directory(file.parent_path())) return "its folder does not exist";
    if (std::ranges::count(endings, file.extension().string()) > 0) return "";
    std::string choices = endings.front();
    for (std::size_t k = 1; k < endings.size(); ++k)
      choices += (k + 1 < endings.size() ? ", " : " or ") + endings[k];
    return "it must end in " + choices;
  });
}

void save_output(const std::string& path, const lf::Array& result) {
  if (path.empty()) return;
  lf::save(path, result);
  fmt::print("saved {}, of shape {}\n", path, to_string(result.shape()));
}

}  // namespace examples
