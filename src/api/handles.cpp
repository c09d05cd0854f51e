#include "api/handles.hpp"

#include "api/evaluate.hpp"
#include "runtime/context.hpp"
#include "sparse/matrix.hpp"

namespace lanefuse::api {

namespace {

/// Bounds the memory that a graph takes and pins, and the time to plan it.
constexpr int max_pending_depth = 2048;

Value release(const Call& call, Array&& array) {
  Value value = detail::ArrayAccess::release(std::move(array));
  if (!value.node) {
    call.fail<InvalidArgument>("the Array holds nothing: it was never assigned, or was moved from");
  }
  return value;
}

const Value& stored_part(const Value& value) {
  return sparse::is_handle(*value.node) ? value.node->inputs().front() : value;
}

}  // namespace

Value unwrap(const Call& call, Array&& array) {
  Value value = release(call, std::move(array));
  return sparse::is_handle(*value.node) ? sparse::expand(*sparse::matrix_of(*value.node)) : value;
}

Value unwrap_stored(const Call& call, Array&& array) {
  return stored_part(release(call, std::move(array)));
}

std::optional<sparse::Matrix> as_sparse(const Array& array) {
  const graph::NodeRef& node = detail::ArrayAccess::node(array);
  return node ? sparse::matrix_of(*node) : std::nullopt;
}

Values unwrap(const Call& call, Inputs& inputs) {
  if (inputs.arrays.empty()) call.fail<InvalidArgument>("the list of arrays is empty");
  Values values;
  for (Array& array : inputs.arrays) {
    values.push_back(unwrap(call, std::move(array)));
    require_same_device(call, values.front(), values.back());
  }
  return values;
}

Array wrap(Value value) {
  const Value& stored = stored_part(value);
  if (stored.node->depth() > max_pending_depth && !stored.node->is_traced() &&
      !Tracing::is_active() && !Differentiating::is_active()) {
    evaluate({"eval"}, {&stored, 1});
  }
  return detail::ArrayAccess::adopt(std::move(value));
}

std::vector<Array> wrap(Values values) {
  std::vector<Array> arrays;
  arrays.reserve(values.size());
  for (Value& value : values) arrays.push_back(wrap(std::move(value)));
  return arrays;
}

void require_same_device(const Call& call, const Value& a, const Value& b) {
  if (&a.context() != &b.context()) {
    call.fail<InvalidArgument>("one array is on {} and another on {}; copy one with x.to(device)",
                               a.context().name(), b.context().name());
  }
}

void require_support(const Call& call, runtime::Context& context, DType type) {
  if (!Device(context).supports(type)) {
    call.fail<TypeError>("{} does not support {}", context.name(), to_string(type));
  }
}

}  // namespace lanefuse::api
