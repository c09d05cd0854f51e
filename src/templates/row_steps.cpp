#include "templates/row_steps.hpp"

#include <algorithm>
#include <utility>

namespace lanefuse::templates {

using Kind = Step::Kind;

RowSteps::RowSteps(const FusedKernel& kernel) : per_row(varies_along(kernel.main, 0)) {
  const Stage& stage = kernel.main;
  const int count = static_cast<int>(stage.size());
  for (int at = 0; at < count; ++at) {
    int own = 0;
    if (stage[at].kind == Kind::Store) per_row[at] = true;
    Step::for_each_input(stage[at], [&](int input) {
      own = std::max(own, level[input] + (stage[input].kind == Kind::Fold ? 1 : 0));
    });
    level.push_back(own);
    levels = std::max(levels, own + 1);
    sweep.push_back(sweep_of(stage[at], sweep));
  }
  is_used_in_passes.resize(count);
  for (int at = count - 1; at >= 0; --at) {
    const bool is_in_pass = sweep[at] != 0 || stage[at].kind == Kind::Fold;
    if (!is_in_pass && !(is_used_in_passes[at] && level[at] == 0)) continue;
    Step::for_each_input(stage[at], [&](int input) { is_used_in_passes[input] = true; });
  }
  for (int current = 0; current < levels; ++current) {
    for (int d = 1; d < kernel.rank(); ++d) {
      Pass pass{.level = current, .dimension = d};
      std::vector<char> needed(count);
      for (int at = count - 1; at >= 0; --at) {
        if (level[at] != current && !needed[at]) continue;
        const Kind kind = stage[at].kind;
        const int along = kind == Kind::Fold ? stage[at].dimension : sweep[at];
        if (!needed[at] && !(stage[at].ends_pass() && level[at] == current && along == d)) continue;
        pass.steps.push_back(at);
        Step::for_each_input(stage[at], [&](int input) { needed[input] = sweep[input] == d; });
      }
      std::ranges::reverse(pass.steps);
      if (!pass.steps.empty()) passes.push_back(std::move(pass));
    }
  }
}

RowSteps::RowSteps(const FusedKernel& kernel, const Structure& structure) : RowSteps(kernel) {
  for (int d = 1; d < kernel.rank(); ++d) {
    if (structure.sweeps[d].held > 0) hold(kernel.main, d, !structure.simd_cores);
  }
  if (!structure.simd_cores || !structure.deals_rows) return;
  // The folds of all the rows would not fit a core's registers, so each gets a pass to itself.
  for (const Pass& whole : std::exchange(passes, {})) {
    passes.push_back(whole);
    if (!structure.sweeps[whole.dimension].is_resident()) continue;
    passes.back().steps.clear();
    for (const int at : whole.steps) {
      passes.back().steps.push_back(at);
      if (kernel.main[at].kind != Kind::Fold || at == whole.steps.back()) continue;
      passes.push_back({.level = whole.level, .dimension = whole.dimension});
    }
  }
}

bool is_strided_side_load(const Step& step, int dimension) {
  return step.is_direct_load() && step.form.strides[0] == 0 &&
         std::abs(step.form.strides[dimension]) > 1;
}

}  // namespace lanefuse::templates
