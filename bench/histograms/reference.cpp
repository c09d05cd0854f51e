#include "reference.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <thread>

namespace bench::histograms {

namespace {

/// `index` follows those that the bin has seen, so it loses a tie.
void update(const Case& point, Totals& totals, std::uint32_t bin, double value, double index) {
  double& total = totals[bin];
  if (point.op == Operator::Saturating) {
    total = std::min<double>(total + value, saturation);
  } else if (point.op != Operator::Argmax) {
    total += value;
  } else if (value > total) {
    total = value;
    totals[point.bins + bin] = index;
  }
}

Totals totals_between(const Case& point, std::uint32_t begin, std::uint32_t end) {
  Totals totals = point.op == Operator::Argmax ? Totals(std::size_t{2} * point.bins, no_maximum)
                                               : Totals(point.bins);
  const KeyFormula keys(point);
  const double unit = point.op == Operator::Add ? float_unit : 1;
  for (std::uint32_t i = begin; i < end; ++i) {
    const double value = point.op == Operator::Count ? 1 : unit * value_at(point.op, i);
    update(point, totals, keys.at(i), value, i);
  }
  return totals;
}

}  // namespace

Totals reference_totals(const Case& point, std::uint32_t inputs) {
  const std::uint64_t threads = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  std::vector<std::future<Totals>> parts;
  parts.reserve(threads);
  for (std::uint64_t k = 0; k < threads; ++k) {
    parts.push_back(std::async(std::launch::async, totals_between, point, inputs * k / threads,
                               inputs * (k + 1) / threads));
  }
  Totals totals = totals_between(point, 0, 0);
  for (std::future<Totals>& pending : parts) {
    const Totals part = pending.get();
    const std::size_t first_index = part.size() - point.bins;
    for (std::uint32_t bin = 0; bin < point.bins; ++bin) {
      update(point, totals, bin, part[bin], part[first_index + bin]);
    }
  }
  return totals;
}

bool agrees(const Case& point, const Totals& totals, const Totals& reference) {
  const double tolerance = point.op == Operator::Add ? 2e-5 : 0;
  return std::ranges::equal(totals, reference, [&](double total, double due) {
    return std::abs(total - due) <= tolerance * std::abs(due);
  });
}

}  // namespace bench::histograms
