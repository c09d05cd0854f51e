#include "measure.hpp"

#include <algorithm>
#include <limits>

#include <lanefuse/lanefuse.hpp>

namespace bench::histograms {

namespace lf = lanefuse;

namespace {

/// A call that takes longer is timed twice, not in batches. peers.py does the same.
constexpr double long_call_seconds = 0.05;

const lf::Monoid& saturating_add() {
  static const lf::Monoid monoid{
      0, [](const lf::Array& a, const lf::Array& b) { return lf::minimum(a + b, saturation); }};
  return monoid;
}

}  // namespace

Problem::Problem(const Case& point, std::uint32_t inputs, const lf::Device& device)
    : point_(point), device_(device) {
  const lf::Array positions = lf::arange(inputs, lf::uint32, device);
  keys_ = KeyFormula(point).at(positions).astype(point.keys == Keys::Bytes ? lf::uint8 : lf::int32);
  lf::eval(keys_);
  if (point.op == Operator::Count) return;
  values_ = value_at(point.op, positions).astype(lf::int32);
  if (point.op == Operator::Add) values_ = values_ * float_unit;
  lf::eval(values_);
}

double Problem::bytes() const {
  std::int64_t bytes = keys_.nbytes() + (point_.op == Operator::Count ? 0 : values_.nbytes());
  for (const lf::Array& result : histogram(Strategy::Automatic, keys_.size())) {
    bytes += result.nbytes();
  }
  return static_cast<double>(bytes);
}

std::string Problem::explain() const {
  return lf::explain(histogram(Strategy::Automatic, keys_.size()));
}

Arrays Problem::histogram(Strategy strategy, std::int64_t count) const {
  const lf::HistogramOptions options = {.strategy = strategy};
  const lf::Slice first = {.stop = count};
  if (point_.op == Operator::Count) return {lf::bincount(keys_[first], point_.bins, options)};
  if (point_.op == Operator::Argmax) {
    const auto empty = [&] { return lf::full({point_.bins}, no_maximum, lf::int32, device_); };
    return lf::reduce_by_index({empty(), empty()}, keys_[first],
                               {values_[first], lf::arange(count, lf::int32, device_)},
                               lf::monoid::argmax, options);
  }
  return {lf::reduce_by_index(
      lf::zeros({point_.bins}, values_.dtype(), device_), keys_[first], values_[first],
      point_.op == Operator::Add ? lf::monoid::add : saturating_add(), options)};
}

Call Problem::call(Strategy strategy, std::int64_t count) const {
  return [this, strategy, count] {
    Arrays results = histogram(strategy, count);
    lf::eval(results);
    return results;
  };
}

/// A call that had to make a kernel or find memory says nothing of later ones, so it is repeated.
Problem::Trial Problem::one_call(Strategy strategy, std::int64_t count) const {
  const auto setting_up = [&] {
    const lf::Stats stats = lf::stats(device_);
    return std::pair(stats.compilations + stats.disk_cache_hits,
                     stats.bytes_in_use + stats.pooled_bytes);
  };
  Trial trial;
  const Call run = [&, histogram = call(strategy, count)] {
    trial.results.clear();
    return trial.results = histogram();
  };
  const auto before = setting_up();
  trial.seconds = seconds_per_call(device_, run, 1);
  if (setting_up() != before) trial.seconds = seconds_per_call(device_, run, 1);
  return trial;
}

/// A full call of a badly contended strategy could take an hour, so ever longer prefixes of the
/// input go first, up to a sixteenth. One that adds a quarter of the automatic choice's whole time
/// shows the strategy to be at least four times slower.
bool Problem::is_hopeless(Strategy strategy, double automatic_seconds) const {
  // Below this, a step may only show the latency of a device that is mostly idle.
  constexpr double significant_seconds = 1e-3;
  const double step = std::max(automatic_seconds / 4, significant_seconds);
  double limit = 10 * step;
  for (const int shift : {16, 12, 8, 4}) {
    const std::int64_t count = (keys_.size() >> shift) / 128 * 128;
    if (count == 0) continue;
    try {
      double seconds = one_call(strategy, count).seconds;
      const bool may_be_noise = seconds > limit && seconds < 10 * limit;
      if (may_be_noise) seconds = one_call(strategy, count).seconds;
      if (seconds > limit) return true;
      limit = seconds + step;
    } catch (const lf::InvalidArgument&) {
      continue;  // It may still take the whole input.
    }
  }
  return false;
}

Timing Problem::time(Strategy strategy, const Totals& reference, double batch_seconds,
                     double seconds_worth_repeating) const {
  Trial trial = one_call(strategy, keys_.size());
  Totals totals;
  for (const lf::Array& result : std::exchange(trial.results, {})) {
    const Totals part = result.to_vector<double>();
    totals.insert(totals.end(), part.begin(), part.end());
  }
  double seconds = trial.seconds;
  if (seconds < seconds_worth_repeating) {
    const Call whole = call(strategy, keys_.size());
    seconds = seconds > long_call_seconds ? std::min(seconds, seconds_per_call(device_, whole, 1))
                                          : median_seconds(device_, whole, batch_seconds);
  }
  return {seconds, agrees(point_, totals, reference) ? "right" : "wrong"};
}

Timing Problem::time_automatic(const Totals& reference, double batch_seconds) const {
  return time(Strategy::Automatic, reference, batch_seconds,
              std::numeric_limits<double>::infinity());
}

Timing Problem::time_forced(Strategy strategy, const Totals& reference, double batch_seconds,
                            double automatic_seconds) const {
  try {
    lf::explain(histogram(strategy, keys_.size()));
    if (is_hopeless(strategy, automatic_seconds)) return {.outcome = "hopeless"};
    return time(strategy, reference, batch_seconds, 2 * automatic_seconds + batch_seconds);
  } catch (const lf::InvalidArgument&) {
    return {.outcome = "refused"};
  } catch (const lf::OutOfMemory&) {
    return {.outcome = "refused"};
  }
}

double read_bandwidth(const lf::Device& device, std::int64_t count) {
  const lf::Array x = lf::arange(count, lf::int32, device).astype(lf::float32);
  lf::eval(x);
  const Call sum = [&] {
    Arrays total = {lf::sum(x)};
    lf::eval(total);
    return total;
  };
  sum();
  return static_cast<double>(x.nbytes()) / median_seconds(device, sum, 0.05);
}

}  // namespace bench::histograms
