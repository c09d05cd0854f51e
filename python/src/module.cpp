#include "module.hpp"

#include "arguments.hpp"
#include "gil.hpp"

using namespace lanefuse::python;

NB_MODULE(_core, core) {
  // What the library holds at exit is never released, on purpose.
  nb::set_leak_warnings(false);
  prepare_threads();
  core.attr("_version") = LANEFUSE_VERSION;
  Module module{core,
                nb::class_<lanefuse::Array>(
                    core, "Array", nb::is_final(), nb::is_weak_referenceable(),
                    "An n-dimensional array on a device. Operations only record what to compute; a "
                    "read or `eval` fuses and runs them.")};
  for (const auto bind :
       {bind_errors,        bind_devices,       bind_array,     bind_asarray,
        bind_dlpack_export, bind_dlpack_import, bind_pickling,  bind_recipe,
        bind_creation,      bind_elementwise,   bind_operators, bind_indexing,
        bind_manipulation,  bind_reduction,     bind_monoids,   bind_counting,
        bind_sparse,        bind_random,        bind_files,     bind_evaluation,
        bind_gradients,     bind_nn_functions,  bind_nn_layers, bind_nn_optimisers,
        bind_kernel_buffer, bind_programs,      bind_sorting,   bind_signatures}) {
    bind(module);
  }
}
