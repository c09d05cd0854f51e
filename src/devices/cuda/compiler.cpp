#include "devices/cuda/compiler.hpp"

#include "backend/c_emitter.hpp"
#include "backend/limits.hpp"
#include "devices/cuda/dialect.hpp"
#include "devices/cuda/prelude.hpp"
#include "devices/cuda/signature.hpp"
#include "passes/passes.hpp"
#include "passes/pipeline.hpp"
#include "support/fail.hpp"
#include "support/settings.hpp"

namespace lanefuse::cuda {

namespace {

/// NVRTC is told to hurry over a prescheduled kernel, and then leaves its addresses as they are.
passes::Pipeline pipeline(bool prescheduled) {
  passes::Pipeline list = passes::scalar_passes();
  if (prescheduled) {
    list.insert(list.end(), {{"displacements", passes::expose_displacements},
                             {"hoist", passes::hoist_invariants},
                             {"merge", passes::merge_common},
                             {"dead-code", passes::remove_dead_code}});
  }
  return list;
}

}  // namespace

backend::Traits Hardware::traits() const {
  constexpr int worst_padding = 16;
  return {.subgroup_size = warp_size,
          .max_subgroup_size = warp_size,
          .max_group_size = 1024,
          .preferred_group_size = 256,
          .compute_units = multiprocessors,
          .resident_items = threads_per_multiprocessor,
          .max_argument_bytes = max_parameter_bytes - sizeof(LaunchBlock) - worst_padding,
          .local_memory_bytes = shared_memory_bytes,
          .last_level_cache_bytes = l2_bytes,
          .memory_bytes = memory_bytes,
          // Rough figures for one multiprocessor of an H100; others are in similar proportion.
          .bytes_per_second = 23e9 * multiprocessors,
          .operations_per_second = 170e9 * multiprocessors,
          .launch_seconds = 2e-6,
          .max_atomic_bytes = has_128_bit_atomics ? 16 : 8};
}

Code to_source(ir::Function kernel, const Hardware& hardware,
               const backend::CompileOptions& options) {
  if (kernel.address_bits != 64) {
    fail<CompileError>("kernel '{}' has {}-bit addresses, and cuda runs only 64-bit ones",
                       kernel.name, kernel.address_bits);
  }
  ensure(!kernel.per_group, "a vectorised kernel was given to the cuda device");
  backend::check_limits(kernel, hardware.traits());
  passes::run(pipeline(options.prescheduled), kernel, options.disabled_passes);

  const Signature signature(kernel);
  const Geometry geometry(kernel);
  Dialect dialect(geometry, hardware.architecture, options);
  const Declarations parameters = declare_parameters(kernel);
  const std::string body = backend::emit_c_body(kernel, parameters.values, dialect);

  std::string source = "\n" + dialect.constant_arrays();
  if (parameters.uses_dynamic_local || dialect.dynamic_local_bytes() > 0) {
    source += fmt::format("extern __shared__ __align__({}) char dynamic_local[];\n",
                          backend::local_parameter_alignment);
  }
  source += fmt::format("extern \"C\" __global__ void {}{}({}) {{\n{}{}{}}}\n",
                        geometry.launch_bounds(), signature.entry_name, parameters.text,
                        dialect.kernel_arrays(), geometry.guard(), body);
  return {prelude_for(source) + source, dialect.dynamic_local_bytes()};
}

Code to_binary(const ir::Function& kernel, const Hardware& hardware, const Nvrtc& nvrtc,
               const backend::CompileOptions& options, Nvrtc::Image image) {
  Hardware known = hardware;
  known.architecture = nvrtc.nearest_architecture(hardware.architecture);
  known.has_128_bit_atomics &= nvrtc.has_128_bit_atomics(hardware.architecture);
  Code code = to_source(kernel, known, options);
  if (settings::debug(DebugLevel::Source)) fmt::print(stderr, "{}\n", code.contents);
  try {
    code.contents = nvrtc.compile(code.contents, hardware.architecture, options, image);
  } catch (const CompileError& error) {
    fail<CompileError>("cannot compile kernel '{}' for cuda: {}", kernel.name, error.what());
  }
  return code;
}

}  // namespace lanefuse::cuda
