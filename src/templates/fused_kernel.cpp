#include "templates/fused_kernel.hpp"

#include <algorithm>

namespace lanefuse::templates {

namespace {

void remove_dead_steps(Stage& stage, const std::vector<Ref*>& results) {
  std::vector<bool> live(stage.size());
  for (const Ref* result : results) live[result->step] = true;
  for (std::size_t at = stage.size(); at-- > 0;) {
    const Step::Kind kind = stage[at].kind;
    live[at] = live[at] || kind == Step::Kind::Store || kind == Step::Kind::Accumulate ||
               kind == Step::Kind::Bin;
    if (live[at]) Step::for_each_input(stage[at], [&](int input) { live[input] = true; });
  }
  std::vector<int> moved_to(stage.size());
  int count = 0;
  for (int at = 0; at < std::ssize(stage); ++at) {
    if (!live[at]) continue;
    Step::for_each_input(stage[at], [&](int& input) { input = moved_to[input]; });
    if (count != at) stage[count] = std::move(stage[at]);
    moved_to[at] = count++;
  }
  stage.resize(count);
  for (Ref* result : results) result->step = moved_to[result->step];
}

}  // namespace

int Step::instructions() const {
  constexpr int search = 64;
  if (function) return function->size;
  if (reducer) return reducer->append->size;
  return is_search() ? search : has_form() ? 2 : 0;
}

std::int64_t FusedKernel::positions(bool reduced) const {
  std::int64_t count = 1;
  for (const Dimension& dimension : dimensions) {
    if (dimension.reduced == reduced) count *= dimension.extent;
  }
  return count;
}

std::int64_t FusedKernel::footprint(const Stage& stage, const Step& access) const {
  std::int64_t visited = 1;
  std::int64_t span = 1;
  for (int d = 0; d < rank(); ++d) {
    const std::int64_t stride = access.form.strides[d];
    bool moves = stride != 0;
    if (!moves && !access.form.terms.empty()) {
      const std::vector<bool> varies = varies_along(stage, d);
      moves = std::ranges::any_of(access.form.terms, [&](auto term) { return varies[term.step]; });
    }
    if (moves) visited *= dimensions[d].extent;
    span += std::abs(stride) * (dimensions[d].extent - 1);
  }
  // Overlapping windows visit more elements than they span.
  return (access.form.terms.empty() ? std::min(visited, span) : visited) * itemsize(access.type) *
         access.packed();
}

std::vector<DType> FusedKernel::total_types() const {
  std::vector<DType> types;
  for (const Reduction& reduction : reductions) {
    types.insert(types.end(), reduction.reducer->types.begin(), reduction.reducer->types.end());
  }
  return types;
}

bool FusedKernel::is_ordered() const {
  return std::ranges::any_of(reductions, [](const auto& r) { return !r.reducer->commutative; });
}

bool FusedKernel::is_order_free() const {
  return std::ranges::all_of(reductions, [](const auto& r) { return r.reducer->is_order_free(); });
}

std::vector<bool> varies_along(const Stage& stage, int dimension) {
  std::vector<bool> varies(stage.size());
  for (std::size_t at = 0; at < stage.size(); ++at) {
    bool changes = stage[at].has_form() && stage[at].form.strides[dimension] != 0;
    Step::for_each_input(stage[at], [&](int input) { changes = changes || varies[input]; });
    if (stage[at].reducer && (dimension == 0 || dimension == stage[at].dimension)) {
      changes = dimension == 0 || stage[at].kind != Step::Kind::Fold;
    }
    varies[at] = changes;
  }
  return varies;
}

int sweep_of(const Form& form, const std::vector<int>& sweeps) {
  int sweep = 0;
  for (int d = 1; d < std::ssize(form.strides); ++d) sweep = form.strides[d] != 0 ? d : sweep;
  for (const Form::Term term : form.terms) sweep = std::max(sweep, sweeps[term.step]);
  return sweep;
}

int sweep_of(const Step& step, const std::vector<int>& sweeps) {
  if (step.reducer) return step.kind == Step::Kind::Fold ? 0 : step.dimension;
  int sweep = sweep_of(step.form, sweeps);
  Step::for_each_input(step, [&](int input) { sweep = std::max(sweep, sweeps[input]); });
  return sweep;
}

void remove_dead_steps(FusedKernel& kernel) {
  std::vector<Ref*> reduced;
  for (Reduction& reduction : kernel.reductions) {
    for (Ref& input : reduction.inputs) reduced.push_back(&input);
  }
  remove_dead_steps(kernel.main, reduced);
  remove_dead_steps(kernel.epilogue, {});
}

}  // namespace lanefuse::templates
