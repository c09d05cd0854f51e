#include <algorithm>
#include <cstring>
#include <utility>

#include <lanefuse/creation.hpp>

#include "api/evaluate.hpp"
#include "array/primitives.hpp"
#include "array/tape.hpp"
#include "ir/evaluate.hpp"
#include "runtime/context.hpp"
#include "sparse/matrix.hpp"

namespace lanefuse {

using namespace api;

namespace {

Value value_of(const Array& array, const Call& call) { return unwrap(call, Array(array)); }

const graph::Node& node_of(const Array& array, std::string_view operation) {
  const graph::NodeRef& node = detail::ArrayAccess::node(array);
  return node ? *node : *value_of(array, {operation}).node;
}

}  // namespace

const Shape& Array::shape() const { return node_of(*this, "shape").shape; }
int Array::ndim() const { return graph::rank_of(node_of(*this, "ndim").shape); }
std::int64_t Array::size() const { return graph::element_count(node_of(*this, "size").shape); }
std::int64_t Array::nbytes() const { return size() * itemsize(dtype()); }
DType Array::dtype() const { return node_of(*this, "dtype").types[result_]; }
Device Array::device() const { return Device(node_of(*this, "device").context); }
bool Array::is_sparse() const { return sparse::is_handle(node_of(*this, "is_sparse")); }

bool Array::is_evaluated() const {
  return unwrap_stored({"is_evaluated"}, Array(*this)).node->is_evaluated();
}

std::int64_t Array::nnz() const {
  return graph::element_count(unwrap_stored({"nnz"}, Array(*this)).shape());
}

std::int64_t Array::shape(Integer axis, Caller caller) const {
  return shape()[graph::resolve_axis({"shape", caller}, axis, ndim())];
}

Array Array::to(const Device& target, Caller caller) const {
  constexpr std::int64_t staging_bytes = 64 << 20;
  const Call call{"to", caller};
  const Value value = value_of(*this, call);
  runtime::Context& context = target.context();
  if (&value.context() == &context) return *this;
  if (const std::optional<sparse::Matrix> matrix = as_sparse(*this)) {
    Value values = unwrap(call, wrap(matrix->values).to(target, caller));
    return wrap(sparse::handle(
        {sparse::make_pattern(matrix->pattern->to_host(), context), std::move(values)}));
  }

  const DType type = value.dtype();
  const graph::Storage from = dense_storage(call, value, type);
  graph::Storage to = allocate_dense(call, value.shape(), type, context);
  const std::int64_t step = std::min(size(), staging_bytes / itemsize(type));
  std::vector<std::byte> staging(step * itemsize(type));
  for (std::int64_t first = 0; first < size(); first += step) {
    const std::int64_t count = std::min(step, size() - first);
    value.context().device().read(staging.data(), range_of(from, type, first, count));
    context.device().write(range_of(to, type, first, count), staging.data());
  }
  Value copy = graph::data(std::move(to), value.shape(), type, context);
  graph::Tape::record(copy.node, {value}, [home = device(), call](const Value& cotangent) {
    return Values{unwrap(call, wrap(cotangent).to(home, call.caller))};
  });
  return wrap(std::move(copy));
}

std::size_t Array::prepare_read(const char* operation, Caller caller) const {
  constexpr std::int64_t beyond_any_host = std::int64_t{1} << 40;
  const Call call{operation, caller};
  const Value value = unwrap_stored(call, Array(*this));
  evaluate_for_read(call, value);
  // A broadcast view or a sparse matrix takes little memory until it is copied out.
  if (nbytes() > std::min(beyond_any_host, value.context().traits().memory_bytes)) {
    call.fail<OutOfMemory>("an array of shape {} is too large to copy to the host; read a slice",
                           to_string(shape()));
  }
  return static_cast<std::size_t>(size());
}

void Array::read(void* to, DType type, Caller caller) const {
  const Call call{"to_vector", caller};
  read_elements(call, value_of(*this, call), type, to);
}

void Array::read_item(void* to, DType type, Caller caller) const {
  const Call call{"item", caller};
  const Value value = value_of(*this, call);
  if (size() != 1) {
    call.fail<ShapeError>("an array of shape {} has {} elements, not one; use to_vector",
                          to_string(shape()), size());
  }
  ir::Bits bits = 0;
  read_elements(call, value, dtype(), &bits);
  if (type != dtype()) bits = ir::cast_function(dtype(), type)(bits, 0, 0);
  std::memcpy(to, &bits, itemsize(type));
}

Array detail::copy_from_host(const void* elements, std::size_t count, DType type,
                             const Shape& shape, const Device& device, Caller caller) {
  const Call call{"asarray", caller};
  graph::check_shape(call, shape);
  const std::int64_t wanted = graph::element_count(shape);
  if (!std::cmp_equal(wanted, count)) {
    call.fail<ShapeError>("shape {} takes {} elements, but {} were given", to_string(shape), wanted,
                          count);
  }
  graph::Storage storage = allocate_dense(call, shape, type, device.context());
  if (count > 0) device.context().device().write(range_of(storage, type, 0, wanted), elements);
  return wrap(graph::data(std::move(storage), shape, type, device.context()));
}

}  // namespace lanefuse
