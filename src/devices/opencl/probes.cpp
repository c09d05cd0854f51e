#include "devices/opencl/probes.hpp"

#include <fmt/core.h>

#include "devices/opencl/executable.hpp"
#include "devices/opencl/trials.hpp"
#include "lang/expr.hpp"
#include "support/settings.hpp"

namespace lanefuse::opencl {

using namespace lang;

namespace {

/// Item k does trial k of each built-in, whose trials lie one after another.
ir::Function probe_kernel(std::span<const Builtin> builtins, int address_bits) {
  return record("probe", [&] {
    builder().function().address_bits = address_bits;
    const Expr trials =
        parameter(ir::Type::pointer(ir::Space::Global), {.kind = ir::Parameter::Kind::Buffer});
    Expr trial = query(ir::Op::GlobalId, int32);
    for (const auto [op, type] : builtins) {
      const auto field = [&](int k) { return advance(trials, trial * 4 + k, uint64); };
      std::vector<ir::Value> operands(info(op).operands);
      for (int k = 0; k < std::ssize(operands); ++k) operands[k] = load(type, field(k)).value();
      store(field(3), builder().apply(op, operands));
      trial = trial + trials_per_builtin;
    }
    return std::vector<ir::Value>{};
  });
}

/// False if the kernel does not build.
bool run(Queue& queue, std::span<const Builtin> builtins, std::vector<Trial>& trials) {
  const Hardware& hardware = queue.hardware();
  const ir::Function kernel = probe_kernel(builtins, hardware.traits.address_bits);
  Library trusting;
  Code code = to_source(kernel, hardware, trusting, {});
  std::optional<Program> program =
      Program::try_build(queue, kernel.name, code.source, code.build_options);
  if (!program) return false;

  const auto bytes = static_cast<std::int64_t>(trials.size() * sizeof(Trial));
  const Owned<cl_mem> buffer = queue.allocate(bytes, "try its built-in functions");
  const backend::Argument argument = {.range = {buffer.get(), 0, bytes}};
  queue.write(argument.range, trials.data());
  Executable(queue, kernel, std::move(code.interface), std::move(*program))
      .launch({.global = {trials_per_builtin, 1, 1}}, {&argument, 1});
  queue.read(trials.data(), argument.range);
  return true;
}

}  // namespace

std::string Probes::question(Builtin builtin) const {
  const Hardware& hardware = queue_.hardware();
  return fmt::format("{} on {} in {}, {}", info(builtin.op).name, to_string(builtin.type),
                     hardware.name, hardware.driver);
}

void Probes::expect(std::span<const Builtin> builtins) {
  const std::scoped_lock lock(mutex_);
  std::vector<Builtin> unknown;
  for (const Builtin builtin : builtins) {
    if (works_.contains(builtin)) continue;
    if (builtin.op == ir::Op::Popcount && queue_.hardware().language_version < 120) {
      works_[builtin] = false;
    } else if (const std::optional<std::string> answer = memo_->read(question(builtin))) {
      works_[builtin] = *answer == "works";
    } else {
      unknown.push_back(builtin);
    }
  }
  if (!unknown.empty()) probe(unknown);
}

bool Probes::lacks(Builtin builtin) {
  expect({&builtin, 1});
  const std::scoped_lock lock(mutex_);
  return !works_.at(builtin);
}

/// Otherwise a passing fault would be remembered as a missing built-in.
void Probes::require_working_compiler() {
  const ir::Function kernel = probe_kernel({}, queue_.hardware().traits.address_bits);
  Library trusting;
  const Code code = to_source(kernel, queue_.hardware(), trusting, {});
  Program::build(queue_, kernel.name, code.source, code.build_options);
}

void Probes::probe(std::span<const Builtin> builtins) {
  const backend::Traits& traits = queue_.hardware().traits;
  std::vector<Trial> trials;
  for (const Builtin builtin : builtins) add_trials(builtin, traits, trials);
  const bool builds = run(queue_, builtins, trials);
  if (!builds && builtins.size() > 1) {
    probe(builtins.first(builtins.size() / 2));
    probe(builtins.subspan(builtins.size() / 2));
    return;
  }
  if (!builds) require_working_compiler();
  for (std::size_t i = 0; i < builtins.size(); ++i) {
    const std::span own = std::span(trials).subspan(i * trials_per_builtin, trials_per_builtin);
    const std::string verdict =
        builds ? judge(builtins[i], traits, own).value_or("works") : "is missing";
    works_[builtins[i]] = verdict == "works";
    memo_->write(question(builtins[i]), verdict);
    if (settings::debug(DebugLevel::Compilations)) {
      fmt::print(stderr, "lanefuse: {}: {} on {} {}\n", queue_.name(), info(builtins[i].op).name,
                 to_string(builtins[i].type), verdict);
    }
  }
}

}  // namespace lanefuse::opencl
