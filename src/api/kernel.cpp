#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

#include <lanefuse/kernel.hpp>

#include "api/buffer.hpp"
#include "api/launch_grid.hpp"
#include "ir/text.hpp"
#include "ir/verify.hpp"
#include "lang/terms.hpp"

namespace lanefuse::detail {

namespace {

using ExecutableRef = std::shared_ptr<const backend::Executable>;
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

/// A launch's arguments, checked and in the form that devices take.
class BoundArguments {
 public:
  BoundArguments(const ir::Function& kernel, const Device& device,
                 std::span<const LaunchArgument* const> given)
      : device_(device) {
    arguments_.reserve(given.size());
    for (std::size_t i = 0; i < given.size(); ++i) {
      arguments_.push_back(bind(kernel.parameters[i], *given[i]));
    }
  }

  [[nodiscard]] std::span<const backend::Argument> get() const { return arguments_; }

 private:
  backend::Argument bind(const ir::Parameter& parameter, const LaunchArgument& given) {
    const ir::Type type = parameter.value.type;
    if (given.buffer != nullptr) return {.range = reachable(parameter, *given.buffer)};
    if (given.lanes != nullptr) {
      const auto bytes = static_cast<std::size_t>(type.lanes) * itemsize(type.element);
      return {.bytes = {static_cast<const std::byte*>(given.lanes), bytes}};
    }
    if (parameter.kind == ir::Parameter::Kind::Table) {
      std::vector<backend::Range>& table = tables_.emplace_back();
      for (const BufferHandle& entry : given.list) table.push_back(reachable(parameter, entry));
      return {.table = table};
    }
    const std::optional<ir::Bits> bits = lang::fitted_bits(type.element, given.number);
    if (!bits) {
      fail<TypeError>("{} does not fit '{}', which is {}; give the parameter a wider type",
                      lang::spell(given.number), parameter.name, to_string(type.element));
    }
    return {.bits = *bits};
  }

  [[nodiscard]] backend::Range reachable(const ir::Parameter& parameter,
                                         const BufferHandle& buffer) const {
    if (buffer.device != device_) {
      fail<InvalidArgument>("a buffer for '{}' is on {}; make it on {}", parameter.name,
                            buffer.device.name(), device_.name());
    }
    return range_of(buffer);
  }

  const Device& device_;
  std::vector<backend::Argument> arguments_;
  std::vector<std::vector<backend::Range>> tables_;
};

}  // namespace

struct KernelHandle::State {
  State(ir::Function recorded, bool fast_math)
      : function(std::move(recorded)), options{.fast_math = fast_math}, grid_rules(function) {}

  ExecutableRef executable(runtime::Context& context) {
    {
      const std::scoped_lock lock(mutex);
      if (const auto known = executables.find(&context); known != executables.end()) {
        context.count_cache_hit();
        return known->second;
      }
    }
    ExecutableRef compiled = context.executable(function, options);
    const std::scoped_lock lock(mutex);
    return executables.try_emplace(&context, std::move(compiled)).first->second;
  }

  const ir::Function function;
  const backend::CompileOptions options;
  const api::GridRules grid_rules;
  std::mutex mutex;
  std::map<const runtime::Context*, ExecutableRef> executables;
};

KernelHandle::KernelHandle(std::string name, const KernelOptions& options, recording::Body body,
                           recording::Place place) {
  ir::Function function = Recorder::record(Recorder::Kind::Kernel, name, place, [&] {
    body();
    apply_options(options, lang::builder().function());
    return std::vector<ir::Value>{};
  });
  ir::verify(function);
  state_ = std::make_shared<State>(std::move(function), options.fast_math);
}

const std::string& KernelHandle::name() const { return state_->function.name; }

std::string KernelHandle::ir_text() const { return ir::print(state_->function); }

void KernelHandle::prepare(const Device& device) const { state_->executable(device.context()); }

void KernelHandle::launch(const Device& device, const LaunchOptions& options,
                          std::initializer_list<const LaunchArgument*> arguments) const {
  runtime::Context& context = device.context();
  const ExecutableRef executable = state_->executable(context);
  const auto at_the_call = [&](const Error& reason) {
    const std::source_location& place = options.global.place;
    const std::string line =
        place.line() == 0 ? "" : fmt::format("{}:{}: ", place.file_name(), place.line());
    return fmt::format("{}cannot launch '{}' on {}: {}", line, name(), device.name(),
                       reason.what());
  };
  try {
    const BoundArguments bound(state_->function, device, arguments);
    const backend::Grid grid =
        state_->grid_rules.resolve(options, context.traits(), executable->max_group_size());
    if (std::ranges::min(grid.global) > 0) context.launch(name(), *executable, grid, bound.get());
  } catch (const TypeError& reason) {
    throw TypeError(at_the_call(reason));
  } catch (const InvalidArgument& reason) {
    throw InvalidArgument(at_the_call(reason));
  }
}

}  // namespace lanefuse::detail
