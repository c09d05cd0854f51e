#include "templates/scan/lines.hpp"

#include <algorithm>
#include <set>

namespace lanefuse::templates {

namespace {

using Kind = Step::Kind;

bool only_scans(const FusedKernel& kernel) {
  if (kernel.rank() != 2 || std::ranges::count(kernel.main, Kind::Scan, &Step::kind) == 0) {
    return false;
  }
  std::vector<bool> follows_scan;
  std::vector<int> sweeps;
  for (const Step& step : kernel.main) {
    bool follows = false;
    Step::for_each_input(step, [&](int input) { follows = follows || follows_scan[input]; });
    if (step.reducer && (step.kind != Kind::Scan || follows)) return false;
    if (step.kind == Kind::Store && sweep_of(step.form, sweeps) == 0) return false;
    sweeps.push_back(sweep_of(step, sweeps));
    follows_scan.push_back(follows || step.kind == Kind::Scan);
  }
  return true;
}

bool is_digit_of_row(const Step& step) {
  return step.kind == Kind::Digit && step.form == Form{.strides = {1, 0}};
}

/// The weights of the axes that the rows were numbered over, falling, after the number of rows.
std::vector<std::int64_t> row_weights(const FusedKernel& kernel) {
  const std::int64_t rows = kernel.dimensions.front().extent;
  std::vector<std::int64_t> whole = {rows, 1};
  std::set<std::int64_t, std::greater<>> found(whole.begin(), whole.end());
  for (const Step& step : kernel.main) {
    if (!is_digit_of_row(step)) continue;
    found.insert({step.divisor, step.divisor * std::max<std::int64_t>(1, step.extent)});
  }
  const auto is_uneven = [](std::int64_t outer, std::int64_t inner) { return outer % inner != 0; };
  if (found.size() < 2 || *found.begin() != rows ||
      std::ranges::adjacent_find(found, is_uneven) != found.end()) {
    return whole;
  }
  return {found.begin(), found.end()};
}

/// Gives those axes a dimension each, so that neighbouring lines are seen to be neighbours.
FusedKernel with_axes_of_rows(const FusedKernel& by_rows) {
  const std::vector<std::int64_t> weights = row_weights(by_rows);
  const int axes = static_cast<int>(weights.size()) - 1;
  FusedKernel kernel{.main = by_rows.main};
  for (int d = 0; d < axes; ++d) kernel.dimensions.push_back({weights[d] / weights[d + 1]});
  kernel.dimensions.push_back({by_rows.dimensions.back().extent, true});
  kernel.for_each_form([&](Form& form) {
    graph::Strides strides;
    for (int d = 0; d < axes; ++d) strides.push_back(form.strides[0] * weights[d + 1]);
    strides.push_back(form.strides[1]);
    std::erase_if(form.terms, [&](Form::Term term) {
      const Step& digit = by_rows.main[term.step];
      if (axes == 1 || !is_digit_of_row(digit)) return false;
      for (int d = 0; d < axes; ++d) {
        const std::int64_t weight = weights[d + 1] / digit.divisor;
        if (digit.extent == 0 || weight < digit.extent) strides[d] += term.factor * weight;
      }
      return true;
    });
    form.strides = strides;
  });
  remove_dead_steps(kernel);
  return kernel;
}

std::vector<Reduction> scans_as_reductions(const FusedKernel& kernel) {
  std::vector<Reduction> reductions;
  for (const Step& step : kernel.main) {
    if (step.kind != Kind::Scan) continue;
    reductions.push_back({step.reducer, {step.operands.begin(), step.operands.end()}});
  }
  return reductions;
}

}  // namespace

std::optional<Instance> as_lines(const FusedKernel& by_rows) {
  if (!only_scans(by_rows)) return std::nullopt;
  Instance launch{.kernel = with_axes_of_rows(by_rows)};
  FusedKernel& kernel = launch.kernel;
  kernel.reductions = scans_as_reductions(kernel);
  launch.arrangement = arrange(kernel);
  kernel.reductions.clear();
  for (Step& step : kernel.main) {
    if (step.kind == Kind::Scan) step.dimension = kernel.rank() - 1;
  }
  return launch;
}

std::vector<graph::ReducerRef> scan_reducers(const FusedKernel& kernel) {
  std::vector<graph::ReducerRef> reducers;
  for (const Step& step : kernel.main) {
    if (step.kind == Kind::Scan) reducers.push_back(step.reducer);
  }
  return reducers;
}

void drop_stores(FusedKernel& lines) {
  for (int at = 0; at < std::ssize(lines.main); ++at) {
    Step& step = lines.main[at];
    if (step.kind == Kind::Scan) lines.reductions.push_back({step.reducer, {{at}}});
    if (step.kind == Kind::Store) step = {};
  }
  remove_dead_steps(lines);
  lines.reductions.clear();
}

FusedKernel chunk_totals(FusedKernel lines, std::int64_t chunk, std::int64_t count,
                         const std::vector<int>& slots, std::int64_t line_stride,
                         std::int64_t step) {
  drop_stores(lines);
  lines.reductions = scans_as_reductions(lines);
  remove_dead_steps(lines);

  const int along = lines.rank() - 1;
  lines.dimensions.back() = {count};
  lines.dimensions.push_back({chunk, true});
  lines.for_each_form([&](Form& form) {
    const std::int64_t stride = form.strides[along];
    form.strides[along] = stride * chunk;
    form.strides.push_back(stride);
  });

  Form home{.strides = graph::Strides(lines.rank())};
  home.strides[along] = step;
  for (int d = along - 1; d >= 0; --d) {
    home.strides[d] = line_stride;
    line_stride *= lines.dimensions[d].extent;
  }
  int part = 0;
  for (const DType type : lines.total_types()) {
    lines.epilogue.push_back({.kind = Kind::Total, .type = type, .source = part});
    lines.epilogue.push_back({.kind = Kind::Store,
                              .type = type,
                              .form = home,
                              .operands = {Ref{2 * part}},
                              .source = slots[part]});
    ++part;
  }
  return lines;
}

}  // namespace lanefuse::templates
