#include "templates/instance.hpp"

#include <array>
#include <utility>

#include "templates/histogram/launches.hpp"
#include "templates/routine.hpp"
#include "templates/row_steps.hpp"
#include "templates/scan/scan.hpp"
#include "templates/sort/sort.hpp"

namespace lanefuse::templates {

namespace {

Instance scheduled(FusedKernel kernel, const backend::Traits& traits, Splitting splitting) {
  Instance instance{.kernel = std::move(kernel)};
  instance.arrangement = arrange(instance.kernel);
  instance.schedule = choose_schedule(instance.kernel, instance.arrangement, traits, splitting);
  return instance;
}

/// Makes `first` store partial totals, and gives the kernel that merges them and runs the epilogue.
FusedKernel divert_to_merge(Instance& first, const backend::Traits& traits, Temporary temporary) {
  FusedKernel& kernel = first.kernel;
  const int kept_rank = first.arrangement.kept_rank;
  const std::int64_t splits = first.schedule.sizes.splits;
  const std::int64_t kept = kernel.positions(false);

  // Many partials lie side by side, so that a team merges them; few suit one item each.
  const bool side_by_side = splits >= traits.subgroup_size;
  const std::int64_t split_stride = side_by_side ? 1 : kept;
  graph::Strides kept_strides(kept_rank);
  std::int64_t stride = side_by_side ? splits : 1;
  for (int d = kept_rank - 1; d >= 0; --d) {
    kept_strides[d] = kernel.dimensions[d].extent == 1 ? 0 : stride;
    stride *= kernel.dimensions[d].extent;
  }

  FusedKernel merge{.dimensions = kernel.dimensions,
                    .reductions = kernel.reductions,
                    .epilogue = std::move(kernel.epilogue)};
  merge.dimensions.resize(kept_rank);
  merge.dimensions.push_back({.extent = splits, .reduced = true});
  merge.for_each_form([&](Form& form) { form.strides.resize(merge.rank()); });

  Form written{.strides = kept_strides, .terms = {{.step = 0, .factor = split_stride}}};
  written.strides.resize(kernel.rank());
  Form read{.strides = kept_strides};
  read.strides.push_back(split_stride);

  kernel.epilogue = {{.kind = Step::Kind::Split}};
  int part = 0;
  for (Reduction& reduction : merge.reductions) {
    reduction.inputs.clear();
    for (const DType type : reduction.reducer->types) {
      const int slot = temporary(type, kept * splits);
      const Ref total{static_cast<int>(kernel.epilogue.size())};
      kernel.epilogue.push_back({.kind = Step::Kind::Total, .type = type, .source = part});
      kernel.epilogue.push_back({.kind = Step::Kind::Store,
                                 .type = type,
                                 .form = written,
                                 .operands = {total},
                                 .source = slot});
      merge.main.push_back({.kind = Step::Kind::Load,
                            .type = type,
                            .form = read,
                            .source = slot,
                            .alignment = slot_alignment});
      reduction.inputs.push_back({part++});
    }
  }
  return merge;
}

/// A loop reads the operands that all rows share again and again, so it should find them
/// consecutive. Gives a kernel that makes them so; one with no steps if they are.
FusedKernel divert_strided_operands(Instance& rows, int dimension, Temporary temporary) {
  const std::int64_t extent = rows.kernel.dimensions[dimension].extent;
  FusedKernel copy{.dimensions = {{.extent = extent}}};
  if (rows.schedule.structure.sweeps[dimension].is_resident()) return copy;
  for (Step& load : rows.kernel.main) {
    if (!is_strided_side_load(load, dimension)) continue;
    const Ref original{static_cast<int>(copy.main.size())};
    copy.main.push_back(load);
    copy.main.back().form.strides = {load.form.strides[dimension]};
    load.source = temporary(load.type, extent);
    load.alignment = slot_alignment;
    load.form.offset = 0;
    load.form.strides[dimension] = 1;
    copy.main.push_back({.kind = Step::Kind::Store,
                         .type = load.type,
                         .form = {.strides = {1}},
                         .operands = {original},
                         .source = load.source,
                         .alignment = slot_alignment});
  }
  return copy;
}

std::vector<Instance> instantiate_rows(FusedKernel kernel, const backend::Traits& traits,
                                       Temporary temporary) {
  if (auto scans = instantiate_scan(kernel, traits, temporary)) return std::move(*scans);
  std::vector<Instance> instances;
  Instance rows{.kernel = std::move(kernel), .arrangement = {.kept_rank = 1, .inner = 1}};
  rows.schedule = choose_row_schedule(rows.kernel, traits);
  for (int d = 1; d < rows.kernel.rank(); ++d) {
    FusedKernel copy = divert_strided_operands(rows, d, temporary);
    if (!copy.main.empty()) add_auxiliary(instances, std::move(copy), traits, temporary);
  }

  std::vector<FusedKernel> merges = std::exchange(rows.kernel.merges, {});
  const std::int64_t splits = rows.schedule.sizes.groups;
  std::vector<int> slots;
  for (FusedKernel& merge : merges) {
    merge.dimensions.back().extent = splits;
    for (Step& load : merge.main) {
      load.source = slots.emplace_back(temporary(load.type, load.form.strides.back() * splits));
      load.alignment = slot_alignment;
    }
  }
  for (Step& home : rows.kernel.epilogue) {
    if (home.is_access()) home.source = slots[home.source];
  }
  instances.push_back(std::move(rows));
  for (FusedKernel& merge : merges) add_auxiliary(instances, std::move(merge), traits, temporary);
  return instances;
}

}  // namespace

void add_auxiliary(std::vector<Instance>& launches, FusedKernel helper,
                   const backend::Traits& traits, Temporary temporary) {
  for (Instance& launch : instantiate(std::move(helper), traits, temporary)) {
    launches.emplace_back(std::move(launch)).is_auxiliary = true;
  }
}

backend::Grid Instance::grid() const {
  const int group_size = schedule.structure.group_size;
  return {.global = {schedule.sizes.groups * group_size, 1, 1}, .local = {group_size, 1, 1}};
}

std::string_view Instance::name() const {
  if (routine) return routine->name();
  static constexpr std::array<std::string_view, 5> names = {"cell", "reduce_items", "reduce_rows",
                                                            "reduce_columns", "row"};
  return names.at(static_cast<std::size_t>(schedule.structure.kind));
}

int Instance::argument_bytes() const {
  int bytes = 0;
  for (const Argument& argument : arguments) {
    const int size = argument.is_pointer ? 8 : itemsize(argument.type);
    bytes = (bytes + size - 1) / size * size + size;
  }
  return bytes;
}

std::vector<Instance> instantiate(FusedKernel kernel, const backend::Traits& traits,
                                  Temporary temporary) {
  if (!kernel.histograms.empty())
    return histogram::instantiate(std::move(kernel), traits, temporary);
  if (kernel.sorting) return instantiate_sort(std::move(kernel), traits, temporary);
  if (kernel.by_rows) return instantiate_rows(std::move(kernel), traits, temporary);
  std::vector<Instance> instances;
  instances.reserve(2);
  instances.push_back(scheduled(std::move(kernel), traits, Splitting::Allowed));
  // One core merges with only a few totals for each lane, so a long merge is split in its turn.
  const std::int64_t longest_merge = 4 * max_serial_steps * traits.subgroup_size;
  while (instances.back().schedule.sizes.splits > 1) {
    const bool is_long =
        traits.simd_cores && instances.back().schedule.sizes.splits > longest_merge;
    FusedKernel merge = divert_to_merge(instances.back(), traits, temporary);
    instances.push_back(
        scheduled(std::move(merge), traits, is_long ? Splitting::Allowed : Splitting::Forbidden));
    instances.back().is_auxiliary = true;
  }
  return instances;
}

}  // namespace lanefuse::templates
