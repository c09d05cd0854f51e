// Lanefuse's side of the histogram benchmark: a table of its own, or answers for run_histograms.py.

#include <algorithm>
#include <cstdio>
#include <iostream>

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <lanefuse/device.hpp>
#include <nlohmann/json.hpp>

#include "measure.hpp"

namespace lf = lanefuse;
using namespace bench::histograms;
using nlohmann::json;

namespace {

using Names = std::vector<std::string>;

Names strategy_names() {
  Names names;
  for (const auto& [name, strategy] : forced_strategies) names.emplace_back(name);
  return names;
}

struct Settings {
  std::string device;
  Names operators{operator_names.begin(), operator_names.end()};
  Names keys{key_names.begin(), key_names.end()};
  Names forced = strategy_names();
  std::vector<std::uint32_t> bins;
  std::uint32_t inputs = 50'000'000;
  double batch_seconds = 0.002;
  bool explain = false;
  bool serve = false;
};

std::vector<std::uint32_t> bin_counts(const Settings& settings, Keys keys) {
  if (keys == Keys::Bytes) {
    if (settings.bins.empty() || std::ranges::count(settings.bins, 256) > 0) return {256};
    return {};
  }
  if (!settings.bins.empty()) return settings.bins;
  if (keys == Keys::Zipf) return {505, 49145, 1572863};
  return {31, 127, 505, 2041, 6141, 12281, 24569, 49145, 196607, 393215, 786431, 1572863};
}

std::vector<Case> chosen_cases(const Settings& settings) {
  std::vector<Case> cases;
  for (const std::string& operator_name : settings.operators) {
    const auto op = named<Operator>(operator_names, operator_name);
    for (const std::string& key_name : settings.keys) {
      const auto keys = named<Keys>(key_names, key_name);
      if (keys == Keys::Bytes && op != Operator::Count) continue;
      for (const std::uint32_t bins : bin_counts(settings, keys)) cases.push_back({op, keys, bins});
    }
  }
  return cases;
}

json describe(const Case& point) {
  return {{"operator", operator_names.at(static_cast<int>(point.op))},
          {"keys", key_names.at(static_cast<int>(point.keys))},
          {"bins", point.bins}};
}

json describe(const Timing& timing) {
  json entry = {{"outcome", timing.outcome}};
  if (timing.seconds) entry["ms"] = 1e3 * *timing.seconds;
  return entry;
}

class Benchmark {
 public:
  explicit Benchmark(const Settings& settings)
      : settings_(settings),
        device_(settings.device.empty() ? lf::default_device() : lf::device(settings.device)),
        bandwidth_(read_bandwidth(device_, std::int64_t{5} * settings.inputs)) {}

  /// Gives whether every result was right.
  [[nodiscard]] bool print_table() const {
    fmt::print("{}; {} inputs; reads {:.0f} GB/s; milliseconds\n{:11}{:6}{:>8}{:>9}{:>10}",
               device_.description(), settings_.inputs, bandwidth_ / 1e9, "operator", "keys",
               "bins", "x floor", "automatic");
    for (const auto& [name, strategy] : forced_strategies) fmt::print("{:>10}", name);
    fmt::print("{:>8}\n", "x best");
    bool all_right = true;
    for (const Case& point : chosen_cases(settings_)) {
      const Problem problem(point, settings_.inputs, device_);
      all_right &=
          print_line(describe(point), measure(problem, reference_totals(point, settings_.inputs)));
      if (settings_.explain) fmt::print("{}\n", problem.explain());
      std::fflush(stdout);
    }
    return all_right;
  }

  /// Introduces itself, and then answers each "measure CASE" or "check CASE" with a line of JSON
  /// and the bytes of the reference. Only the first runs Lanefuse.
  void serve() const {
    json cases = json::array();
    for (const Case& point : chosen_cases(settings_)) cases.push_back(describe(point));
    std::cout << json{{"device", device_.name()},
                      {"description", device_.description()},
                      {"read_bytes_per_second", bandwidth_},
                      {"cases", cases}}
              << '\n';
    std::string request;
    // Reading flushes the answer before it.
    for (Case point; std::cin >> request >> point;) {
      const Totals reference = reference_totals(point, settings_.inputs);
      json answer = json::object();
      if (request == "measure") answer = measure({point, settings_.inputs, device_}, reference);
      answer["totals"] = reference.size();
      std::cout << answer << '\n';
      std::cout.write(reinterpret_cast<const char*>(reference.data()),
                      static_cast<std::streamsize>(reference.size() * sizeof(double)));
    }
  }

 private:
  [[nodiscard]] json measure(const Problem& problem, const Totals& reference) const {
    const Timing automatic = problem.time_automatic(reference, settings_.batch_seconds);
    json forced = json::object();
    for (const auto& [name, strategy] : forced_strategies) {
      if (std::ranges::count(settings_.forced, name) == 0) continue;
      forced[std::string(name)] = describe(problem.time_forced(
          strategy, reference, settings_.batch_seconds, automatic.seconds.value_or(0)));
    }
    return {{"floor_ms", 1e3 * problem.bytes() / bandwidth_},
            {"automatic", describe(automatic)},
            {"forced", forced}};
  }

  static bool print_line(const json& point, const json& row) {
    const double automatic = row["automatic"]["ms"];
    bool all_right = true;
    const auto cell = [&](const json& timing) {
      const std::string outcome = timing["outcome"];
      all_right &= outcome != "wrong";
      if (outcome == "right") return fmt::format("{:.3f}", timing["ms"].get<double>());
      return outcome == "wrong" ? fmt::format("WRONG{:5.2g}", timing["ms"].get<double>()) : outcome;
    };
    fmt::print("{:11}{:6}{:8}{:9.2f}{:>10}", point["operator"].get<std::string>(),
               point["keys"].get<std::string>(), point["bins"].get<int>(),
               automatic / row["floor_ms"].get<double>(), cell(row["automatic"]));
    double over_best = 0;
    for (const auto& [name, strategy] : forced_strategies) {
      const json timing = row["forced"].value(std::string(name), json{{"outcome", ""}});
      fmt::print("{:>10}", cell(timing));
      if (timing["outcome"] != "right") continue;
      over_best = std::max(over_best, automatic / timing["ms"].get<double>());
    }
    fmt::print("{:>8}\n", over_best == 0 ? "" : fmt::format("{:.2f}", over_best));
    return all_right;
  }

  Settings settings_;
  lf::Device device_;
  double bandwidth_;
};

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  CLI::App app("Times Lanefuse's histograms, with its own choice of strategy and each forced one");
  Names forced_choices = settings.forced;
  forced_choices.emplace_back("none");
  app.add_option("--device", settings.device);
  app.add_option("--operators", settings.operators)
      ->check(CLI::IsMember(Names(settings.operators)));
  app.add_option("--keys", settings.keys)->check(CLI::IsMember(Names(settings.keys)));
  app.add_option("--bins", settings.bins)->check(CLI::Range(1, 1 << 28));
  app.add_option("--forced", settings.forced)->check(CLI::IsMember(forced_choices));
  app.add_option("--inputs", settings.inputs)->check(CLI::Range(1, 400'000'000));
  app.add_option("--batch-seconds", settings.batch_seconds);
  app.add_flag("--explain", settings.explain, "Shows the automatic plan under each line");
  app.add_flag("--serve", settings.serve, "Answers run_histograms.py");
  CLI11_PARSE(app, argc, argv);
  try {
    const Benchmark benchmark(settings);
    if (!settings.serve) return benchmark.print_table() ? 0 : 1;
    benchmark.serve();
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
