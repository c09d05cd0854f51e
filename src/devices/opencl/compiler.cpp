#include "devices/opencl/compiler.hpp"

#include <set>

#include "backend/limits.hpp"
#include "backend/print_log.hpp"
#include "devices/opencl/lowering.hpp"
#include "devices/opencl/source.hpp"
#include "mathlib/stand_ins.hpp"
#include "passes/emulation.hpp"
#include "passes/passes.hpp"
#include "passes/pipeline.hpp"
#include "passes/rewrite.hpp"
#include "passes/supply_math.hpp"
#include "passes/vectorize_steps.hpp"
#include "support/fail.hpp"

namespace lanefuse::opencl {

namespace {

using ir::Function;
using ir::Instruction;
using ir::Op;

bool shows_pointer_bits(const Instruction& each) {
  switch (each.op) {
    case Op::Cast: return each.result().type.is_pointer() || each.operands[0].type.is_pointer();
    case Op::Load: return each.result().type.is_pointer();
    case Op::Store: return each.operands[1].type.is_pointer();
    default: return false;
  }
}

/// The width that a kernel was made for matters only where its pointers become data.
void adopt_address_width(Function& kernel, const Hardware& hardware) {
  const int bits = hardware.traits.address_bits;
  if (!passes::contains(kernel.body, shows_pointer_bits)) kernel.address_bits = bits;
  const bool fits = kernel.address_bits == bits || (bits == 32 && hardware.traits.has_int64);
  if (fits) return;
  fail<CompileError>(
      "kernel '{}' keeps pointers as {}-bit numbers, and {} has {}-bit addresses; compile it for "
      "that width",
      kernel.name, kernel.address_bits, hardware.name, bits);
}

/// OpenCL's own `mad` may have any accuracy.
void settle_mad(Function& kernel, bool has_fma) {
  passes::rewrite(kernel, [&](Instruction& each) -> passes::Replacement {
    if (each.op != Op::Mad) return std::nullopt;
    const auto in = [&](int i) { return lang::Expr(each.operands[i]); };
    return has_fma ? lang::fma(in(0), in(1), in(2)) : in(0) * in(1) + in(2);
  });
}

/// Some drivers go from 64 bits to f32 by way of a double, and round twice. With the bits that a
/// double would lose gathered into one, the first step is exact.
void protect_wide_casts(Function& kernel) {
  using namespace lang;
  passes::rewrite(kernel, [](const Instruction& each) -> passes::Replacement {
    if (each.op != Op::Cast || each.result().type != float32) return std::nullopt;
    const Expr wide = each.operands[0];
    if (wide.type() != int64 && wide.type() != uint64) return std::nullopt;
    const Expr gathered = (wide | ((wide & 0x7ff) + 0x7ff)) & ~0x7ff;
    const Expr is_exact = bitcast(uint64, abs(wide)) < (1LL << 53);
    return cast(float32, select(is_exact, wide, gathered));
  });
}

void supply_library(Function& kernel, Library& library, bool fast_math) {
  const auto matters = [&](Op op) { return !fast_math || (op != Op::Div && op != Op::Sqrt); };
  std::set<Builtin> used;
  ir::walk(kernel.body, [&](const Instruction& each) {
    if (each.results.empty() || !matters(each.op)) return;
    const DType type = each.result().type.element;
    if (type != float16 && mathlib::has_stand_in(each.op, type)) used.insert({each.op, type});
  });
  library.expect(std::vector(used.begin(), used.end()));
  passes::supply_math(kernel, [&](Op op, DType type) {
    return type != float16 && matters(op) && library.lacks({op, type});
  });
}

}  // namespace

Code to_source(Function kernel, const Hardware& hardware, Library& library,
               const backend::CompileOptions& options, bool is_serial) {
  ensure(!kernel.per_group, "a vectorised kernel was given to the opencl device");
  const backend::Traits& traits = hardware.traits;
  const backend::PrintLog prints(kernel);
  if (kernel.subgroup_size == 0) kernel.subgroup_size = traits.subgroup_size;
  passes::run(passes::scalar_passes(), kernel, options.disabled_passes);
  backend::check_limits(kernel, traits);

  Interface interface = {.facts = {.is_fast_math = options.fast_math ? 1 : 0}};
  const passes::NativeAtomics atomics = {hardware.has_ptx, hardware.has_ptx};
  const auto log = [&] {
    return interface.request({Slot::Source::PrintLog}, ir::Type::pointer(ir::Space::Global));
  };
  passes::Pipeline steps = {
      {"split-vectors", passes::split_vectors},
      {"parameters", [&](Function& f) { lower_parameters(f, interface, hardware); }},
      {"prints", [&](Function& f) { prints.lower(f, log); }},
      {"geometry", [&](Function& f) { lower_geometry(f, interface, hardware, is_serial); }},
      {"ssa", passes::promote_variables},
      {"split-vectors", passes::split_vectors},
      {"atomics", [&](Function& f) { passes::expand_atomics(f, atomics); }},
      {"widen-arithmetic", passes::widen_arithmetic},
  };
  if (!hardware.has_ptx) {
    steps.push_back({"halves", passes::expand_halves});
    steps.push_back({"wide-casts", protect_wide_casts});
  }
  steps.insert(steps.end(),
               {
                   {"mad", [&](Function& f) { settle_mad(f, traits.has_fma); }},
                   {"library", [&](Function& f) { supply_library(f, library, options.fast_math); }},
                   {"fold", passes::fold},
                   {"constants", [&](Function& f) { lower_constants(f, interface); }},
                   {"merge", passes::merge_common},
                   {"dead-code", passes::remove_dead_code},
                   {"fit-parameters", [&](Function& f) { fit_parameters(f, interface, hardware); }},
                   {"addresses", [&](Function& f) { adopt_address_width(f, hardware); }},
               });
  passes::run(steps, kernel);
  backend::check_limits(kernel, traits);

  interface.facts.local_bytes = backend::local_array_bytes(kernel);
  std::string source = spell_kernel(kernel, interface.facts.launching, hardware, options);
  return {std::move(interface), std::move(source), build_options(kernel, hardware, options)};
}

}  // namespace lanefuse::opencl
