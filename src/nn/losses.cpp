#include <limits>

#include <lanefuse/creation.hpp>
#include <lanefuse/elementwise.hpp>
#include <lanefuse/manipulation.hpp>
#include <lanefuse/reduction.hpp>

#include "nn/activations.hpp"

namespace lanefuse::nn {

namespace {

Array reduced(const Call& call, Array terms, Reduction reduction) {
  switch (reduction) {
    case Reduction::Mean: return mean(std::move(terms));
    case Reduction::Sum: return sum(std::move(terms));
    case Reduction::None: return terms;
  }
  call.fail<InvalidArgument>("{} is no Reduction", static_cast<int>(reduction));
}

Array class_loss(const Call& call, const Array& logs, Array given,
                 const ClassLossOptions& options) {
  const int axis = graph::resolve_axis(call, options.axis, logs.ndim());
  const std::int64_t classes = logs.shape(axis);
  Array labels = integers(call, std::move(given), "labels", logs);
  Shape shape = logs.shape();
  shape.erase(shape.begin() + axis);
  if (labels.shape() != shape) {
    call.fail<ShapeError>(
        "the labels have shape {}, but scores of shape {} with classes along axis {} need {}",
        to_string(labels.shape()), to_string(logs.shape()), axis, to_string(shape));
  }
  const DType index =
      labels.dtype() == uint32 || itemsize(labels.dtype()) == 8 ? labels.dtype() : int32;
  labels = labels.astype(index);
  Shape line(std::vector(logs.ndim(), 1));
  line[axis] = classes;
  // Unlike a gather, a comparison stays in the row's kernel, and so does its gradient.
  const Array is_label =
      reshape(arange(classes, index, logs.device()), line) == expand_dims(labels, axis);
  const Array picked = sum(where(is_label, logs, 0), {.axes = axis});
  return reduced(
      call,
      where((labels >= 0) & (labels < classes), -picked, std::numeric_limits<double>::quiet_NaN()),
      options.reduction);
}

}  // namespace

Array mse_loss(Input x, Input target, Reduction reduction) {
  const Call call{"nn::mse_loss", x.caller};
  const Array given = floats(call, std::move(x.array));
  const Array wanted = on_device_of(call, std::move(target.array), given);
  if (given.shape() != wanted.shape()) {
    call.fail<ShapeError>("the input has shape {} and the target {}; reshape or broadcast one",
                          to_string(given.shape()), to_string(wanted.shape()));
  }
  // A square overflows float16 from 256 on, even where the mean would not.
  const DType type = result_type(given.dtype(), wanted.dtype());
  const DType wide = std::max(type, float32);
  return reduced(call, square(given.astype(wide) - wanted.astype(wide)), reduction).astype(type);
}

Array nll_loss(Input log_probabilities, Input labels, const ClassLossOptions& options) {
  const Call call{"nn::nll_loss", log_probabilities.caller};
  return class_loss(call, floats(call, std::move(log_probabilities.array)), std::move(labels.array),
                    options);
}

Array cross_entropy(Input scores, Input labels, const ClassLossOptions& options) {
  const Call call{"nn::cross_entropy", scores.caller};
  return class_loss(call, log_softmax(call, std::move(scores.array), options.axis),
                    std::move(labels.array), options);
}

}  // namespace lanefuse::nn
