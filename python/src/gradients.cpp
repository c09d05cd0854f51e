#include <lanefuse/grad.hpp>

#include "asarray.hpp"
#include "bind.hpp"
#include "choices.hpp"
#include "tree.hpp"

namespace lanefuse::python {

namespace {

/// One call of a function from a tree to a tree, which can then be differentiated. Numbers among
/// the arguments go to the device of an Array in the tuple `others`.
class Derivation {
 public:
  Derivation(const std::string& operation, nb::handle function, nb::handle arguments,
             nb::handle others)
      // The library keeps the pointer.
      : operation_(chosen<const char*>(
            "derive", operation,
            {{"grad", "grad"}, {"value_and_grad", "value_and_grad"}, {"vjp", "vjp"}})) {
    const auto body = [&](detail::Leaves aliases) {
      const nb::gil_scoped_acquire gil;
      return flat(function(rebuild_tree(std::move(aliases), constants_)));
    };
    Site site{operation_};
    site.notice(others);
    detail::Leaves watched = flat(arguments, site.beside);
    without_gil(
        [&] { derivation_.emplace(operation_, Caller(), std::move(watched), body, results_); });
  }

  [[nodiscard]] nb::object result() const { return rebuild_tree(results_, constants_); }

  [[nodiscard]] nb::object gradients() const {
    return rebuild_tree(without_gil([&] { return derivation_->gradients(); }), constants_);
  }

  nb::object pull_back(nb::handle cotangents) {
    const Array* beside = results_.arrays.empty() ? nullptr : &results_.arrays.front();
    detail::Leaves leaves = flat(cotangents, beside);
    leaves = without_gil([&] { return derivation_->pull_back(std::move(leaves), Caller()); });
    return rebuild_tree(std::move(leaves), constants_);
  }

 private:
  detail::Leaves flat(nb::handle tree, const Array* beside = nullptr) {
    return flatten_tree(tree, operation_, Numbers::Arrays, constants_, beside);
  }

  const char* operation_;
  Constants constants_;
  detail::Leaves results_;
  std::optional<detail::Derivation> derivation_;
};

GradientRule rule_from(nb::handle function) {
  return [function = hold(function)](const Array& cotangent) {
    const nb::gil_scoped_acquire gil;
    const Site site{"custom_gradient", &cotangent};
    nb::object returned = nb::handle(function.get())(cotangent);
    if (!is_list_or_tuple(returned)) returned = nb::make_tuple(returned);
    std::vector<Array> cotangents;
    for (const nb::handle one : returned) {
      cotangents.push_back(one.is_none() ? Array() : std::move(convert<Input>(one, site).array));
    }
    return cotangents;
  };
}

}  // namespace

template <>
struct Conversion<GradientRule> {
  static constexpr auto name = nb::detail::const_name("collections.abc.Callable[[Array], object]");

  static GradientRule from(nb::handle object, const Site& site) {
    if (PyCallable_Check(object.ptr()) == 0) refuse(object, site, "a function as the rule");
    return rule_from(object);
  }
};

void require_no_gradient(const Array& x, std::string_view operation) {
  if (!detail::carries_gradient(x)) return;
  fail<InvalidArgument>(
      operation,
      "the array's gradient would be lost in another library; use Lanefuse's "
      "function, with lf.asarray for other operands, or pass lf.stop_gradient(x)");
}

void bind_gradients(Module& module) {
  nb::class_<Derivation>(module.core, "_Derivation")
      .def(nb::init<const std::string&, nb::handle, nb::handle, nb::handle>())
      .def("result", &Derivation::result, nb::sig("def result(self) -> typing.Any"))
      .def("gradients", &Derivation::gradients, nb::sig("def gradients(self) -> typing.Any"))
      .def("pull_back", &Derivation::pull_back, nb::arg().none(),
           nb::sig("def pull_back(self, cotangents: object, /) -> typing.Any"));
  define(module.core, "stop_gradient", stop_gradient,
         "The same elements, which gradients treat as constant.", "x"_a);
  define(module.core, "custom_gradient", custom_gradient,
         "The elements of `result`, whose gradient reaches `inputs` through `rule` alone.\n\n"
         "`rule` takes the result's cotangent, and returns one for each input, or None for zero.",
         "result"_a, "inputs"_a, "rule"_a);
}

}  // namespace lanefuse::python
