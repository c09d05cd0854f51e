#pragma once

#include <lanefuse/array.hpp>
#include <nanobind/nanobind.h>

namespace lanefuse::python {

namespace nb = nanobind;

struct Module {
  nb::module_ core;
  nb::class_<Array> array;
};

// Each is in the file of its name.
void bind_errors(Module& module);
void bind_devices(Module& module);
void bind_array(Module& module);
void bind_asarray(Module& module);
void bind_dlpack_export(Module& module);
void bind_dlpack_import(Module& module);
void bind_pickling(Module& module);
void bind_recipe(Module& module);
void bind_creation(Module& module);
void bind_elementwise(Module& module);
void bind_operators(Module& module);
void bind_indexing(Module& module);
void bind_manipulation(Module& module);
void bind_reduction(Module& module);
void bind_sorting(Module& module);
void bind_monoids(Module& module);
void bind_counting(Module& module);
void bind_sparse(Module& module);
void bind_random(Module& module);
void bind_files(Module& module);
void bind_evaluation(Module& module);
void bind_gradients(Module& module);
void bind_nn_functions(Module& module);
void bind_nn_layers(Module& module);
void bind_nn_optimisers(Module& module);
void bind_kernel_buffer(Module& module);
void bind_programs(Module& module);
void bind_signatures(Module& module);

}  // namespace lanefuse::python
