#include "api/launcher.hpp"

#include <algorithm>
#include <cstring>

#include "api/buffer.hpp"
#include "backend/limits.hpp"
#include "ir/text.hpp"
#include "lang/terms.hpp"

namespace lanefuse::api {

namespace {

std::int64_t widest_buffer_alignment(const ir::Function& kernel) {
  std::int64_t widest = 1;
  ir::walk(kernel.body, [&](const ir::Instruction& access) {
    if (access.operands.empty()) return;
    const ir::Space space = access.operands[0].type.space;
    if (space != ir::Space::Global && space != ir::Space::Constant) return;
    if (access.op == ir::Op::Load || access.op == ir::Op::Store) {
      widest = std::max<std::int64_t>(widest, access.attributes.align);
    } else if (backend::is_atomic(access.op)) {
      const ir::Value moved = access.results.empty() ? access.operands.back() : access.result();
      widest = std::max<std::int64_t>(widest, moved.type.bytes(kernel.address_bits));
    }
  });
  return widest;
}

}  // namespace

BoundArguments::BoundArguments(const ir::Function& kernel, const Device& device)
    : kernel_(kernel), device_(device) {
  arguments_.reserve(kernel.parameters.size());
}

void BoundArguments::add_numbers(std::span<const lang::PublicTerm> lanes) {
  if (lanes.size() == 1) return add_bits(fitted(lanes.front()));
  const std::size_t lane_bytes = itemsize(next().value.type.element);
  std::vector<std::byte>& packed = vectors_.emplace_back(lanes.size() * lane_bytes);
  for (std::size_t k = 0; k < lanes.size(); ++k) {
    const ir::Bits bits = fitted(lanes[k]);
    std::memcpy(&packed[k * lane_bytes], &bits, lane_bytes);
  }
  add_bytes(packed);
}

void BoundArguments::add_buffer(const detail::BufferHandle& buffer) {
  arguments_.push_back({.range = reachable(buffer)});
}

void BoundArguments::add_table(std::span<const detail::BufferHandle> buffers) {
  std::vector<backend::Range>& table = tables_.emplace_back();
  for (const detail::BufferHandle& entry : buffers) table.push_back(reachable(entry));
  arguments_.push_back({.table = table});
}

ir::Bits BoundArguments::fitted(const lang::PublicTerm& number) const {
  const DType type = next().value.type.element;
  if (number.kind == lang::PublicTerm::Kind::Real && !is_floating(type)) {
    fail<TypeError>("'{}' is {}, and was given the floating value {}; pass an integer", next().name,
                    to_string(type), lang::spell(number));
  }
  const std::optional<ir::Bits> bits = lang::fitted_bits(type, number);
  if (!bits) {
    fail<OverflowError>(
        "{} does not fit '{}', which is {}; give the parameter a type that holds it",
        lang::spell(number), next().name, to_string(type));
  }
  return *bits;
}

backend::Range BoundArguments::reachable(const detail::BufferHandle& buffer) const {
  if (buffer.device != device_) {
    fail<InvalidArgument>("a buffer for '{}' is on {}; make it on {}", next().name,
                          buffer.device.name(), device_.name());
  }
  return range_of(buffer);
}

Launcher::Launcher(ir::Function kernel, backend::CompileOptions options, DefaultGroup default_group)
    : function_(std::move(kernel)),
      options_(std::move(options)),
      grid_rules_(function_, default_group),
      buffer_alignment_(widest_buffer_alignment(function_)) {}

std::string Launcher::ir_text() const {
  return ir::print(ir::Module{{function_}, options_.fast_math});
}

Launcher::ExecutableRef Launcher::executable(runtime::Context& context) const {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = executables_.find(&context); known != executables_.end()) {
      context.count_cache_hit();
      return known->second;
    }
  }
  ExecutableRef compiled = context.executable(function_, options_);
  const std::scoped_lock lock(mutex_);
  return executables_.try_emplace(&context, std::move(compiled)).first->second;
}

void Launcher::launch(const Device& device, const LaunchOptions& options,
                      FunctionRef<void(BoundArguments&)> bind) const {
  runtime::Context& context = device.context();
  const auto at_the_call = [&](const Error& reason) {
    const std::source_location& place = options.global.place;
    const std::string line =
        place.line() == 0 ? "" : fmt::format("{}:{}: ", place.file_name(), place.line());
    return fmt::format("{}cannot launch '{}' on {}: {}", line, function_.name, device.name(),
                       reason.what());
  };
  try {
    BoundArguments bound(function_, device);
    bind(bound);
    const ExecutableRef code = executable(context);
    const backend::Grid grid =
        grid_rules_.resolve(options, context.traits(), code->max_group_size());
    if (std::ranges::min(grid.global) > 0) context.launch(function_.name, *code, grid, bound.get());
  } catch (const TypeError& reason) {
    throw TypeError(at_the_call(reason));
  } catch (const OverflowError& reason) {
    throw OverflowError(at_the_call(reason));
  } catch (const InvalidArgument& reason) {
    throw InvalidArgument(at_the_call(reason));
  }
}

}  // namespace lanefuse::api
