#include <lanefuse/program.hpp>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/vector.h>

#include "bind.hpp"
#include "choices.hpp"
#include "launch_arguments.hpp"
#include "record.hpp"

namespace lanefuse::python {

template <>
struct Conversion<Extents> {
  static constexpr auto name = Conversion<Shape>::name;

  static Extents from(nb::handle object, const Site& site) {
    Extents extents;
    if (object.is_none()) return extents;
    const Shape given = convert<Shape>(object, site);
    if (given.empty() || given.size() > extents.values.size()) {
      fail<InvalidArgument>(site.operation,
                            "a launch has one to three dimensions, unlike " + to_string(given));
    }
    extents.dimensions = static_cast<int>(given.size());
    std::ranges::copy(given, extents.values.begin());
    return extents;
  }
};

namespace {

void launch(const ProgramKernel& kernel, Given<Device> place, Given<Extents> global,
            const nb::args& given, Given<Extents> local, Given<Extents> offset) {
  const Site site{"launch"};
  const Device device = converted(place, site);
  const LaunchOptions options{converted(global, site), converted(local, site),
                              converted(offset, site)};
  const LaunchArguments arguments(kernel, device, given);
  without_gil([&] { kernel.launch(device, options, arguments.list()); });
  arguments.write_back();
}

nb::object code(const ProgramKernel& kernel, const std::string& target, const std::string& form) {
  using enum CodeForm;
  const auto stage =
      chosen<CodeForm>("code", form, {{"source", Source}, {"asm", Assembly}, {"binary", Binary}});
  const std::string text = without_gil([&] { return kernel.code(target, stage); });
  return stage == Binary ? nb::bytes(text.data(), text.size()) : nb::cast(text);
}

void bind_kernel(nb::module_& core) {
  record<KernelParameter>(core, "KernelParameter", "One parameter of a kernel.")
      .def_ro("name", &KernelParameter::name)
      .def_prop_ro(
          "takes", [](const KernelParameter& self) { return to_string(self); }, "In words.")
      .def_prop_ro("dtype", [](const KernelParameter& self) { return self.dtype; })
      .def_ro("lanes", &KernelParameter::lanes)
      .def_ro("bytes", &KernelParameter::bytes)
      .def_ro("read_only", &KernelParameter::read_only);
  record<LocalMemory>(core, "LocalMemory", "See `local_memory`.")
      .def_ro("bytes", &LocalMemory::bytes);
  define(core, "local_memory", local_memory,
         "The argument for a `local` pointer: as many bytes for each group.", "bytes"_a);

  nb::class_<ProgramKernel> type(core, "ProgramKernel", "One kernel of a Program.");
  type.def_prop_ro("name", &ProgramKernel::name)
      .def_prop_ro("parameters", &ProgramKernel::parameters,
                   "What a launch must provide, in order.")
      .def("__repr__", [](const ProgramKernel& self) { return "<kernel " + self.name() + ">"; })
      .def("launch", launch,
           "Issues the kernel for `global_size` items, the fastest dimension first.\n\n"
           "A pointer takes a Buffer. An Array or a NumPy array is copied to one, and takes on the "
           "new "
           "contents unless the kernel only reads them.",
           "device"_a.none(), "global_size"_a, "arguments"_a, "local_size"_a = nb::none(),
           "offset"_a = nb::none())
      .def("code", code, "What a kind of device would get, as 'source', 'asm' or 'binary'.",
           "target"_a, "form"_a = "source",
           nb::sig("def code(self, target: str, form: str = 'source') -> typing.Any"));
  define(
      type, "prepare",
      +[](const ProgramKernel& self, const Device& device) { self.prepare(device); },
      "Compiles it now instead of at the first launch.", "device"_a = nb::none());
  define(
      type, "ir_text", +[](const ProgramKernel& self) { return self.ir_text(); },
      "This kernel alone, for `Program.from_ir`.");
}

template <class Source, auto function>
Program built(const Source& source, const std::string& options, const std::string& name,
              const std::optional<std::string>& target,
              const std::vector<std::string>& disabled_passes) {
  ProgramOptions all = target ? options_for(*target) : ProgramOptions();
  all.options = options;
  all.name = name;
  all.disabled_passes = disabled_passes;
  return function(source, all);
}

}  // namespace

void bind_programs(Module& module) {
  bind_kernel(module.core);
  nb::class_<Program> type(
      module.core, "Program",
      "The kernels of one text, in OpenCL C 1.2 or IR. It belongs to no device.\n\n"
      "`options` are those of clBuildProgram. `target` names a kind of device whose "
      "address width and types to assume, such as 'vc4'.");
  const auto maker = [&](const char* name, auto* function, const char* doc, const auto& source) {
    type.def_static(name, adapted(name, function), doc, source, "options"_a = "", nb::kw_only(),
                    "name"_a = "", "target"_a = nb::none(), "disabled_passes"_a = nb::tuple());
  };
  maker("from_opencl", built<std::string, Program::from_opencl>,
        "Raises CompileError with the diagnostics.", "source"_a);
  maker("from_ir", built<std::string, Program::from_ir>, "Reads what `ir_text` wrote.", "text"_a);
  maker("load", built<std::filesystem::path, Program::load>, "Reads a file of either.", "path"_a);
  type.def("kernel_names", &Program::kernel_names, "In the order of the text.")
      .def_prop_ro("warnings", &Program::warnings, "What the compiler had to say.")
      .def("__reduce__", [](nb::handle self) {
        return nb::make_tuple(self.type().attr("from_ir"), nb::make_tuple(self.attr("ir_text")()));
      });
  define(
      type, "kernel",
      +[](const Program& self, const std::string& name) { return self.kernel(name); },
      "One of its kernels.", "name"_a);
  define(
      type, "ir_text", +[](const Program& self) { return self.ir_text(); },
      "Every kernel, for `from_ir`.");
}

}  // namespace lanefuse::python
