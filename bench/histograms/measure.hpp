#pragma once

// Times Lanefuse on one case, with its own choice of strategy and with each forced one.

#include <array>
#include <optional>
#include <string>
#include <utility>

#include <lanefuse/histogram_options.hpp>

#include "reference.hpp"
#include "timing.hpp"

namespace bench::histograms {

using Strategy = lanefuse::HistogramStrategy;

inline constexpr std::array<std::pair<std::string_view, Strategy>, 5> forced_strategies = {
    {{"local", Strategy::Local},
     {"global", Strategy::Global},
     {"private", Strategy::Private},
     {"partition", Strategy::Partition},
     {"sort", Strategy::Sort}}};

struct Timing {
  /// Empty if it was not run in full.
  std::optional<double> seconds = {};
  /// "right", "wrong", "refused" or "hopeless".
  std::string_view outcome;
};

/// A case's inputs, on the device.
class Problem {
 public:
  Problem(const Case& point, std::uint32_t inputs, const lanefuse::Device& device);

  /// Of the inputs and the result.
  [[nodiscard]] double bytes() const;
  [[nodiscard]] std::string explain() const;
  [[nodiscard]] Timing time_automatic(const Totals& reference, double batch_seconds) const;
  [[nodiscard]] Timing time_forced(Strategy strategy, const Totals& reference, double batch_seconds,
                                   double automatic_seconds) const;

 private:
  struct Trial {
    double seconds = 0;
    Arrays results;
  };

  /// The pending histogram of the first `count` inputs.
  [[nodiscard]] Arrays histogram(Strategy strategy, std::int64_t count) const;
  [[nodiscard]] Call call(Strategy strategy, std::int64_t count) const;
  [[nodiscard]] Trial one_call(Strategy strategy, std::int64_t count) const;
  [[nodiscard]] bool is_hopeless(Strategy strategy, double automatic_seconds) const;
  [[nodiscard]] Timing time(Strategy strategy, const Totals& reference, double batch_seconds,
                            double seconds_worth_repeating) const;

  Case point_;
  lanefuse::Device device_;
  lanefuse::Array keys_;
  lanefuse::Array values_;
};

/// Bytes a second, when summing `count` floats.
double read_bandwidth(const lanefuse::Device& device, std::int64_t count);

}  // namespace bench::histograms
