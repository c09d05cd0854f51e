// Which values of a streamed row wait in local memory for a later pass.

#include <algorithm>

#include "templates/row_steps.hpp"

namespace lanefuse::templates {

namespace {

using Kind = Step::Kind;

/// Instructions that cost more than a store to local memory and a load from it.
constexpr int worth_holding = 8;

std::vector<DType> result_types(const Step& step) {
  if (step.reducer) return step.reducer->types;
  if (!step.function) return {step.type};
  std::vector<DType> types;
  for (const ir::Type type : step.function->code.results) types.push_back(type.element);
  return types;
}

/// By step. Where local memory is only the cache, a load costs no more the second time.
std::vector<bool> dear_to_repeat(const Stage& stage, const RowSteps& steps, int dimension,
                                 bool holds_loads) {
  std::vector<int> effort(stage.size());
  std::vector<bool> dear(stage.size());
  for (int at = 0; at < std::ssize(stage); ++at) {
    const Step& step = stage[at];
    if (steps.sweep[at] != dimension || !steps.per_row[at]) continue;
    const bool is_slow = step.kind == Kind::Scan || (step.kind == Kind::Load && holds_loads);
    int own = is_slow ? worth_holding : step.instructions();
    Step::for_each_input(step, [&](int input) { own += effort[input]; });
    effort[at] = std::min(own, worth_holding);
    dear[at] = own >= worth_holding &&
               (step.kind == Kind::Load || step.kind == Kind::Call || step.kind == Kind::Scan);
  }
  return dear;
}

}  // namespace

void RowSteps::hold(const Stage& stage, int dimension, bool holds_loads) {
  const std::vector<bool> dear = dear_to_repeat(stage, *this, dimension, holds_loads);
  std::vector<Pass*> computed_by(stage.size());
  std::vector<const Pass*> last_recall(stage.size());
  for (Pass& pass : passes) {
    if (pass.dimension != dimension) continue;
    std::vector<bool> needed(stage.size());
    std::vector<int> kept;
    for (auto next = pass.steps.rbegin(); next != pass.steps.rend(); ++next) {
      const int at = *next;
      if (!needed[at] && !stage[at].ends_pass()) continue;
      if (dear[at] && computed_by[at] != nullptr) {
        if (last_recall[at] == nullptr) computed_by[at]->saved.push_back(at);
        pass.recalled.push_back(at);
        last_recall[at] = &pass;
        continue;
      }
      kept.push_back(at);
      computed_by[at] = &pass;
      Step::for_each_input(stage[at], [&](int input) { needed[input] = true; });
    }
    pass.steps.assign(kept.rbegin(), kept.rend());
  }

  // A pass recalls a position before it saves it, so a shelf is free during its last recall.
  std::vector<const Pass*> free_from(shelves.size());
  for (const Pass& pass : passes) {
    if (pass.dimension != dimension) continue;
    for (const int at : pass.saved) {
      for (const DType type : result_types(stage[at])) {
        const Shelf wanted{dimension, type};
        std::size_t shelf = 0;
        while (shelf < shelves.size() && (shelves[shelf] != wanted || free_from[shelf] > &pass))
          ++shelf;
        if (shelf == shelves.size()) shelves.push_back(wanted);
        free_from.resize(shelves.size());
        free_from[shelf] = last_recall[at];
        shelves_of[at].push_back(static_cast<int>(shelf));
      }
    }
  }
}

}  // namespace lanefuse::templates
