#include <lanefuse/nn/layers.hpp>
#include <nanobind/stl/filesystem.h>

#include "nn_arguments.hpp"
#include "recipe.hpp"

namespace lanefuse::python {

namespace {

using namespace nn;

/// Calls a Python function from the library, for an array on the device of `beside`.
Array call_back(const Held& function, const Array& beside, const auto&... arguments) {
  const nb::gil_scoped_acquire gil;
  return std::move(
      convert<Input>(nb::handle(function.get())(arguments...), {"Layer", &beside}).array);
}

Held held_function(nb::handle object, const Site& site) {
  if (PyCallable_Check(object.ptr()) == 0) refuse(object, site, "a function");
  return hold(object);
}

using Draw = decltype(WeightSpec::draw);

}  // namespace

template <>
struct Conversion<Draw> {
  static constexpr auto name =
      nb::detail::const_name("collections.abc.Callable[..., lanefuse._typing.ArrayLike]");

  static Draw from(nb::handle object, const Site& site) {
    if (object.is_none()) return {};
    return [draw = held_function(object, site)](const Array& key, const Shape& shape, DType type) {
      return call_back(draw, key, key, shape, type);
    };
  }
};

template <>
struct Conversion<Layer::Forward> {
  static constexpr auto name = Conversion<Draw>::name;

  static Layer::Forward from(nb::handle object, const Site& site) {
    return [forward = held_function(object, site)](const Weights& weights, const Array& x,
                                                   const Layer::Pass& pass) {
      return call_back(forward, x, weights, x, pass.key);
    };
  }
};

template <>
struct Conversion<Layer> {
  static constexpr auto name = nb::detail::const_name("Layer");

  static Layer from(nb::handle object, const Site& site) {
    if (nb::isinstance<Layer>(object) && nb::inst_ready(object)) return nb::cast<Layer>(object);
    if (object.is_type()) {
      fail<TypeError>(site.operation, std::string("expected a layer, not the class ") +
                                          nb::type_name(object).c_str() + "; call it to make one");
    }
    if (PyCallable_Check(object.ptr()) == 0)
      refuse(object, site, "a layer or a function of one array");
    return [function = hold(object)](const Array& x) { return call_back(function, x, x); };
  }
};

template <>
struct Conversion<Bias> {
  static constexpr auto name = nb::detail::const_name("bool");

  static Bias from(nb::handle object, const Site& site) {
    if (!nb::isinstance<nb::bool_>(object)) refuse(object, site, "a bool for the bias");
    return object.is(Py_True) ? Bias::Learned : Bias::None;
  }
};

namespace {

template <class Made, class... Parameters>
Made made(Parameters... arguments) {
  return Made(std::move(arguments)...);
}

template <class Made, class Step>
Made convolution(Integer inputs, Integer outputs, Step window, Step stride, Step padding,
                 Step dilation, Bias bias) {
  return {inputs, outputs, window, {stride, padding, dilation}, bias};
}

template <class Made>
Made pooling(nn::Size2d window, std::optional<nn::Size2d> stride, nn::Size2d padding,
             bool ceil_mode, bool count_padding) {
  return Made(window, {stride, padding, ceil_mode, count_padding});
}

template <class Made, class... Parameters>
void define_layer(nb::module_& scope, const char* name, Made (*make)(Parameters...),
                  const char* doc, const auto&... parameters) {
  nb::class_<Made, Layer> type(scope, name, doc);
  define_constructor(type, name, make, parameters...);
}

template <class Made>
void define_container(nb::module_& scope, const char* name, const char* doc) {
  const auto construct = [name](nb::pointer_and_handle<Made> self, const nb::args& given) {
    const nb::tuple items = given.size() == 1 && is_list_or_tuple(given[0])
                                ? nb::tuple(nb::handle(given[0]))
                                : nb::borrow<nb::tuple>(given);
    std::vector<Layer> layers;
    layers.reserve(items.size());
    for (const nb::handle item : items) layers.push_back(convert<Layer>(item, {name}));
    new (self.p) Made(std::move(layers));
    remember_recipe(self.h, nb::type<Made>(), items);
  };
  nb::class_<Made, Layer>(scope, name, doc).def("__init__", construct, "layers"_a);
}

void bind_base(nb::module_& scope) {
  nb::class_<WeightSpec> spec(
      scope, "WeightSpec", nb::dynamic_attr(),
      "A weight's shape, and `draw(key, shape, dtype)` for its first values; by default zeros.");
  use_recipes(spec);
  define_constructor(
      spec, "WeightSpec",
      +[](const Shape& shape, const Draw& draw) { return WeightSpec{shape, draw}; }, "shape"_a,
      "draw"_a = nb::none());
  spec.def_prop_ro("shape", [](const WeightSpec& self) { return self.shape; });

  nb::class_<Layer> layer(
      scope, "Layer", nb::dynamic_attr(),
      "An immutable description. Its weights live apart from it, in a dict.\n\n"
      "Make your own from a dict of WeightSpec and `forward(weights, x, key)`.");
  use_recipes(layer);
  layer.def(
      "__init__",
      [](nb::pointer_and_handle<Layer> self, const nb::typed<nb::dict, nb::str, WeightSpec>& specs,
         Given<Layer::Forward> forward) {
        WeightSpecs known;
        if (!nb::try_cast(specs, known))
          fail<TypeError>("Layer", "the specs must map names to WeightSpec");
        new (self.p) Layer(std::move(known), converted(forward, {"Layer"}));
        remember_recipe(self.h, nb::type<Layer>(), nb::make_tuple(specs, forward.object));
      },
      "specs"_a, "forward"_a);
  layer.def_prop_ro(
      "specs", [](const Layer& self) { return self.specs(); }, "Its weights, by name.");
  define(
      layer, "init", +[](const Layer& self, Input key, DType type) { return self.init(key, type); },
      "First weights, on the device of the random key.", "key"_a, "dtype"_a = "float32");
  define(
      layer, "__call__",
      +[](const Layer& self, const Weights& weights, Input x, const std::optional<Input>& key) {
        return self(weights, x, {array_or_none(key)});
      },
      "Runs it. Without a random key, dropout passes everything.", "weights"_a, "x"_a,
      nb::kw_only(), "key"_a = nb::none());

  using Path = std::filesystem::path;
  define(
      scope, "save_weights",
      +[](const Path& path, const Weights& weights) { save_weights(path, weights); },
      "Writes an .npz file, which is replaced whole or not at all.", "path"_a, "weights"_a);
  define(
      scope, "load_weights",
      +[](const Path& path, const Layer& model, const Device& device) {
        return load_weights(path, model, device);
      },
      "Reads an .npz file that has exactly the layer's names and shapes.", "path"_a, "layer"_a,
      "device"_a = nb::none());
}

void bind_learning_layers(nb::module_& scope) {
  const auto bias = "bias"_a = true;
  define_layer(scope, "Linear", made<Linear, Integer, Integer, Bias>, "x @ weight.T + bias.",
               "inputs"_a, "outputs"_a, bias);
  with_convolution_options([&](const auto&... options) {
    define_layer(scope, "Conv1d", convolution<Conv1d, Integer>, "See `conv1d`.", "inputs"_a,
                 "outputs"_a, "window"_a, options..., bias);
    define_layer(scope, "Conv2d", convolution<Conv2d, nn::Size2d>, "See `conv2d`.", "inputs"_a,
                 "outputs"_a, "window"_a, options..., bias);
  });
  define_layer(scope, "Embedding", made<Embedding, Integer, Integer>,
               "A row of its weight for each index.", "rows"_a, "width"_a);
  define_layer(scope, "Scale", made<Scale, Shape>,
               "Multiplies by its weight, which starts as ones.", "shape"_a);
}

void bind_fixed_layers(nb::module_& scope) {
  with_pool_options([&](const auto&... options) {
    define_layer(scope, "MaxPool2d", pooling<MaxPool2d>, "See `max_pool2d`.", "window"_a,
                 options...);
    define_layer(scope, "AvgPool2d", pooling<AvgPool2d>, "See `avg_pool2d`.", "window"_a,
                 options...);
  });
  define_layer(scope, "UpsampleNearest2d", made<UpsampleNearest2d, nn::Size2d>,
               "See `upsample_nearest2d`.", "factor"_a);
  define_layer(scope, "Dropout", made<Dropout, double>, "See `dropout`.", "probability"_a = 0.5);
  define_layer(scope, "Flatten", made<Flatten, Integer>, "Joins the axes from one on.",
               "first_axis"_a = 1);
  define_layer(scope, "Narrow", made<Narrow, Integer, Integer, Integer>,
               "Keeps some positions along an axis.", "axis"_a, "first"_a, "count"_a);
  define_layer(scope, "Sum", made<Sum, Integer>, "Sums along an axis.", "axis"_a);
  define_layer(scope, "Softmax", made<Softmax, Integer>, "See `softmax`.", "axis"_a = -1);
  define_layer(scope, "LogSoftmax", made<LogSoftmax, Integer>, "See `log_softmax`.", "axis"_a = -1);
  define_layer(scope, "Threshold", made<Threshold, double, double>, "See `threshold`.", "limit"_a,
               "value"_a);
  define_layer(scope, "ELU", made<ELU, double>, "See `elu`.", "alpha"_a = 1.0);
  define_layer(scope, "HardTanh", made<HardTanh, double, double>, "See `hard_tanh`.",
               "low"_a = -1.0, "high"_a = 1.0);
  define_layer(scope, "Identity", made<Identity>, "x.");
  define_layer(scope, "ReLU", made<ReLU>, "See `relu`.");
  define_layer(scope, "Tanh", made<Tanh>, "tanh(x).");
  define_layer(scope, "Sigmoid", made<Sigmoid>, "sigmoid(x).");
  define_layer(scope, "LogSigmoid", made<LogSigmoid>, "See `log_sigmoid`.");
  define_layer(scope, "Exp", made<Exp>, "exp(x).");
  define_layer(scope, "Square", made<Square>, "x * x.");
  define_layer(scope, "Abs", made<Abs>, "abs(x).");
  define_layer(scope, "Sqrt", made<Sqrt>, "See `safe_sqrt`.");
}

}  // namespace

void bind_nn_layers(Module& module) {
  nb::module_ scope = module.core.def_submodule("_nn");
  bind_base(scope);
  define_container<Sequential>(
      scope, "Sequential",
      "Feeds each layer's result to the next. A function of one array is a layer.");
  define_container<AddBranches>(scope, "AddBranches",
                                "Gives every layer the input, and adds the results.");
  define_container<MultiplyBranches>(scope, "MultiplyBranches",
                                     "Gives every layer the input, and multiplies the results.");
  bind_learning_layers(scope);
  bind_fixed_layers(scope);
}

}  // namespace lanefuse::python
