#include "devices/vc4/compiler/compiler.hpp"

#include <algorithm>

#include "backend/limits.hpp"
#include "devices/vc4/arithmetic/arithmetic.hpp"
#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/compiler/machine/steps.hpp"
#include "passes/passes.hpp"
#include "passes/rewrite.hpp"
#include "passes/vectorize_steps.hpp"
#include "support/fail.hpp"

namespace lanefuse::vc4 {

namespace {

using namespace compiler;
using ir::Function;

/// These two only switch parts of other passes.
constexpr std::string_view interior = "interior";
constexpr std::string_view schedule = "schedule";

/// The chip can only prefetch by starting a load, which `pipeline_loads` does.
void drop_prefetches(Function& kernel) {
  passes::rewrite(kernel, [](const ir::Instruction& each) {
    return each.op == ir::Op::Prefetch ? passes::Replacement(lang::Expr()) : std::nullopt;
  });
}

class Compilation {
 public:
  Compilation(const Function& kernel, const backend::CompileOptions& options,
              std::span<const int> overlaps)
      : kernel_(kernel),
        options_(options),
        log_(kernel, print_log_words),
        resources_{.overlaps = {overlaps.begin(), overlaps.end()}} {}

  passes::Pipeline lowering() {
    passes::Pipeline list = passes::scalar_passes();
    const auto add = [&](std::string_view name, std::function<void(Function&)> pass,
                         bool required = false) {
      list.push_back({name, std::move(pass), required});
    };
    const auto with_resources = [&](auto pass) {
      return [this, pass](Function& f) { pass(f, resources_); };
    };
    const auto tidy = [&] {
      add("ssa", passes::promote_variables, true);
      add("fold", passes::fold);
      add("hoist", passes::hoist_invariants);
      add("merge", passes::merge_common);
      add("dead-code", passes::remove_dead_code);
    };
    add("limits", [&](Function& f) { check_limits(f); }, true);
    add("hints", drop_prefetches, true);
    add("parameters", [&](Function& f) { lower_parameters(f, log_, resources_); }, true);
    add("addresses", narrow_addresses, true);
    tidy();
    add("arithmetic", [&](Function& f) { choose_lanes_and_lower_arithmetic(f); }, true);
    add("accesses", [&](Function& f) { simplify_accesses(f, keeps_vectors_); }, true);
    tidy();
    add("tmu-loads", with_resources(tmu_loads));
    add(
        "vectorize",
        [&](Function& f) { run_groups(f, keeps_vectors_, is_enabled(interior), resources_); },
        true);
    tidy();
    add("flatten", flatten_branches);
    tidy();
    add("pipeline-loads", with_resources(pipeline_loads));
    tidy();
    add("batch-stores", with_resources(batch_stores));
    add("combine-loads", with_resources(combine_loads));
    add("memory", with_resources(lower_memory), true);
    tidy();
    add("step-addresses", step_addresses);
    tidy();
    add("count-down", count_down);
    add("rotate-loops", rotate_loops);
    tidy();
    return list;
  }

  const Function& lower() {
    if (kernel_.per_group) {
      fail<CompileError>("kernel '{}' is already vectorised; a QPU needs the code of one item",
                         kernel_.name);
    }
    if (kernel_.subgroup_size == 0) kernel_.subgroup_size = lane_count;
    passes::run(lowering(), kernel_, options_.disabled_passes);
    return kernel_;
  }

  Binary generate() {
    Binary binary = std::move(resources_.binary);
    binary.vpm_rows = resources_.store_rows + resources_.load_rows;
    Code code = select_instructions(kernel_, binary.uniforms);
    straighten_flow(code);
    simplify_code(code);
    coalesce_copies(code);
    straighten_flow(code);
    allocate_registers(code, binary);
    straighten_flow(code);
    assemble(code, is_enabled(schedule), binary);
    return binary;
  }

 private:
  [[nodiscard]] bool is_enabled(std::string_view pass) const {
    return std::ranges::find(options_.disabled_passes, pass) == options_.disabled_passes.end();
  }

  void check_limits(const Function& kernel) {
    backend::check_limits(kernel, chip_traits());
    resources_.binary.local_bytes = backend::local_array_bytes(kernel);
  }

  void choose_lanes_and_lower_arithmetic(Function& kernel) {
    keeps_vectors_ = suits_own_vectors(kernel);
    if (!keeps_vectors_) passes::split_vectors(kernel);
    lower_arithmetic(kernel, options_.fast_math);
  }

  Function kernel_;
  const backend::CompileOptions& options_;
  backend::PrintLog log_;
  Resources resources_;
  bool keeps_vectors_ = false;
};

}  // namespace

backend::Traits chip_traits() {
  constexpr std::int64_t kilobyte = 1024;
  return {.simd_cores = true,
          .subgroup_size = lane_count,
          .max_subgroup_size = lane_count,
          .max_group_size = 512,
          .preferred_group_size = 256,
          .compute_units = qpu_count,
          .resident_items = lane_count,
          .access_bytes = 4,
          .address_bits = 32,
          .local_memory_bytes = 64 * kilobyte,
          .has_fast_local_memory = false,
          .last_level_cache_bytes = 32 * kilobyte,
          .bytes_per_second = 1e9,
          .operations_per_second = 12e9,
          .launch_seconds = 1e-4,
          .has_float64 = false,
          .has_fma = false,
          .max_atomic_bytes = 4,
          .has_forward_progress = false,
          .rounds_to_nearest = false,
          .has_nan = false,
          .has_denormals = false};
}

Binary compile(const Function& kernel, const backend::CompileOptions& options,
               std::span<const int> overlaps) {
  Compilation compilation(kernel, options, overlaps);
  compilation.lower();
  return compilation.generate();
}

Function lowered(const Function& kernel, const backend::CompileOptions& options) {
  return Compilation(kernel, options, {}).lower();
}

passes::Pipeline pass_list() {
  passes::Pipeline list = Compilation({}, {}, {}).lowering();
  list.insert(list.end(), {{interior}, {schedule}});
  for (passes::Pass& pass : list) pass.run = nullptr;
  return list;
}

}  // namespace lanefuse::vc4
