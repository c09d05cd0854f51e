#include "templates/instance.hpp"

#include <array>

namespace lanefuse::templates {

namespace {

Instance scheduled(FusedKernel kernel, const backend::Traits& traits, Splitting splitting) {
  Instance instance{.kernel = std::move(kernel)};
  instance.arrangement = arrange(instance.kernel);
  instance.schedule = choose_schedule(instance.kernel, instance.arrangement, traits, splitting);
  return instance;
}

/// Makes `first` store partial totals, and gives the kernel that merges them and runs the epilogue.
FusedKernel divert_to_merge(Instance& first, const backend::Traits& traits,
                            FunctionRef<int(DType, std::int64_t)> temporary) {
  constexpr int slot_alignment = 256;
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

}  // namespace

backend::Grid Instance::grid() const {
  const int group_size = schedule.structure.group_size;
  return {.global = {schedule.sizes.groups * group_size, 1, 1}, .local = {group_size, 1, 1}};
}

std::string_view Instance::name() const {
  static constexpr std::array<std::string_view, 4> names = {"cell", "reduce_items", "reduce_rows",
                                                            "reduce_columns"};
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
                                  FunctionRef<int(DType, std::int64_t)> temporary) {
  std::vector<Instance> instances;
  instances.reserve(2);
  instances.push_back(scheduled(std::move(kernel), traits, Splitting::Allowed));
  if (instances.front().schedule.sizes.splits > 1) {
    instances.push_back(scheduled(divert_to_merge(instances.front(), traits, temporary), traits,
                                  Splitting::Forbidden));
  }
  for (Instance& instance : instances) bind(instance, traits);
  return instances;
}

}  // namespace lanefuse::templates
