#include <bit>

#include <lanefuse/kernel.hpp>

#include "api/launcher.hpp"
#include "ir/verify.hpp"
#include "lang/recorder.hpp"

namespace lanefuse::detail {

namespace {

using lang::Recorder;

void apply_options(const KernelOptions& options, ir::Function& kernel) {
  const Recorder& recorder = Recorder::current();
  const int width = options.subgroup_size;
  if (width != 0 &&
      (!std::has_single_bit<unsigned>(width) || width < 0 || width > ir::max_subgroup_size)) {
    recorder.refuse<InvalidArgument>(".subgroup_size is {}, and must be a power of two up to {}",
                                     width, ir::max_subgroup_size);
  }
  kernel.subgroup_size = width;

  const Extents& group = options.group_size;
  for (int d = 0; d < 3 && group.dimensions != 0; ++d) {
    const std::int64_t extent = d < group.dimensions ? group.values[d] : 1;
    if (extent < 1 || extent > 65536) {
      recorder.refuse<InvalidArgument>(".group_size is {} in dimension {}, which no device allows",
                                       extent, d);
    }
    kernel.group_size[d] = static_cast<int>(extent);
  }

  const std::vector<std::string>& names = options.parameter_names;
  if (!names.empty() && names.size() != kernel.parameters.size()) {
    recorder.refuse<InvalidArgument>(".parameter_names has {} names for {} parameters",
                                     names.size(), kernel.parameters.size());
  }
  for (std::size_t i = 0; i < names.size(); ++i) kernel.parameters[i].name = names[i];
}

void bind(const ir::Parameter& parameter, const LaunchArgument& given, api::BoundArguments& bound) {
  if (given.buffer != nullptr) return bound.add_buffer(*given.buffer);
  if (parameter.kind == ir::Parameter::Kind::Table) return bound.add_table(given.list);
  if (given.lanes == nullptr) return bound.add_numbers({&given.number, 1});
  const ir::Type type = parameter.value.type;
  const auto bytes = static_cast<std::size_t>(type.lanes) * itemsize(type.element);
  bound.add_bytes({static_cast<const std::byte*>(given.lanes), bytes});
}

}  // namespace

struct KernelHandle::State : api::Launcher {
  using Launcher::Launcher;
};

KernelHandle::KernelHandle(std::string name, const KernelOptions& options, recording::Body body,
                           recording::Place place) {
  ir::Function function = Recorder::record(Recorder::Kind::Kernel, name, place, [&] {
    body();
    apply_options(options, lang::builder().function());
    return std::vector<ir::Value>{};
  });
  ir::verify(function);
  state_ = std::make_shared<State>(std::move(function),
                                   backend::CompileOptions{.fast_math = options.fast_math},
                                   api::DefaultGroup::Covering);
}

const std::string& KernelHandle::name() const { return state_->function().name; }

std::string KernelHandle::ir_text() const { return state_->ir_text(); }

void KernelHandle::prepare(const Device& device) const { state_->prepare(device); }

void KernelHandle::launch(const Device& device, const LaunchOptions& options,
                          std::initializer_list<const LaunchArgument*> arguments) const {
  state_->launch(device, options, [&](api::BoundArguments& bound) {
    const ir::Parameter* parameter = state_->function().parameters.data();
    for (const LaunchArgument* given : arguments) bind(*parameter++, *given, bound);
  });
}

}  // namespace lanefuse::detail
