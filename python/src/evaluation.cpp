#include <lanefuse/compile.hpp>
#include <lanefuse/eval.hpp>

#include "bind.hpp"
#include "choices.hpp"
#include "tree.hpp"

namespace lanefuse::python {

namespace {

std::vector<Array> arrays_among(nb::handle trees, std::string_view operation) {
  Constants constants;
  return flatten_tree(trees, operation, Numbers::Constant, constants).arrays;
}

void evaluate(const nb::args& trees) {
  std::vector<Array> arrays = arrays_among(trees, "eval");
  without_gil([&] { eval(std::move(arrays)); });
}

std::string describe(const nb::args& trees, const std::string& format) {
  using enum ExplainFormat;
  const ExplainOptions options{
      chosen<ExplainFormat>("explain", format, {{"text", Text}, {"graphviz", Graphviz}})};
  std::vector<Array> arrays = arrays_among(trees, "explain");
  return without_gil([&] { return explain(std::move(arrays), options); });
}

/// The traces of one function. It does not hold the function, which may refer to it.
class Traces {
 public:
  nb::object call(nb::handle function, const nb::tuple& args, const nb::dict& kwargs) {
    Call call{function, !kwargs.empty(), constants_};
    const nb::tuple tree = call.has_keywords ? nb::make_tuple(args, kwargs) : args;
    detail::Leaves leaves = flatten_tree(tree, "compile", Numbers::Variable, constants_);
    // Otherwise f(args, kwargs) would pass for f(*args, **kwargs).
    if (call.has_keywords) leaves.structure.push_back(0);
    leaves = without_gil([&] { return cache_.call(trace, &call, std::move(leaves)); });
    return rebuild_tree(std::move(leaves), constants_);
  }

 private:
  struct Call {
    nb::handle function;
    bool has_keywords;
    Constants& constants;
  };

  static detail::Leaves trace(void* pointer, detail::Leaves arguments) {
    const nb::gil_scoped_acquire gil;
    const Call& call = *static_cast<const Call*>(pointer);
    const nb::object tree = rebuild_tree(std::move(arguments), call.constants);
    const nb::object result =
        call.has_keywords ? call.function(*tree[0], **tree[1]) : call.function(*tree);
    return flatten_tree(result, "compile", Numbers::Constant, call.constants);
  }

  detail::TraceCache cache_;
  Constants constants_;
};

/// Each thread has its own, since several may be within the same object's block.
thread_local std::vector<std::unique_ptr<ScopedOptions>> open_scopes;

}  // namespace

void bind_evaluation(Module& module) {
  nb::module_& core = module.core;
  core.def("eval", evaluate,
           "Starts computing arrays, also those in tuples, lists, dicts and dataclasses.\n\n"
           "Those evaluated together share kernels. It does not wait for a GPU.",
           "arrays"_a);
  core.def(
      "explain", describe,
      "What `eval` would do: each kernel, the bytes it moves, and why fusion stopped there.\n\n"
      "The format is 'text' or 'graphviz'.",
      "arrays"_a, "format"_a = "text");

  nb::class_<Static>(core, "_Static").def(nb::init<nb::object>(), "tree"_a.none());
  nb::class_<Traces>(core, "_Traces")
      .def(nb::init<>())
      .def("call", &Traces::call,
           nb::sig(
               "def call(self, function: object, args: object, kwargs: object, /) -> typing.Any"))
      // Another process traces for itself.
      .def("__reduce__", [](nb::handle self) { return nb::make_tuple(self.type(), nb::tuple()); });

  nb::class_<EvalOptions>(
      core, "ScopedOptions",
      "Applies options to what this thread evaluates within a `with` block.\n\n"
      "`fusion` is on by default. `fast_math` allows contraction and approximate maths.")
      .def(nb::init<std::optional<bool>, std::optional<bool>>(), nb::kw_only(),
           "fusion"_a = nb::none(), "fast_math"_a = nb::none())
      .def("__enter__",
           [](const EvalOptions& self) {
             open_scopes.push_back(std::make_unique<ScopedOptions>(self));
           })
      .def("__exit__", [](const EvalOptions& /*self*/, const nb::args& /*exception*/) {
        if (!open_scopes.empty()) open_scopes.pop_back();
      });
}

}  // namespace lanefuse::python
