#include <algorithm>

#include <lanefuse/interop.hpp>

#include "api/buffer.hpp"
#include "api/evaluate.hpp"
#include "api/host_numbers.hpp"
#include "array/primitives.hpp"
#include "array/types.hpp"
#include "ops/elementwise.hpp"

namespace lanefuse::detail {

using namespace api;

namespace {

/// The same bytes, marked as borrowed so that no result takes them over.
runtime::MemoryRef shared_view(const BufferHandle& buffer) {
  struct View {
    runtime::Memory memory;
    runtime::MemoryRef owner;
  };
  const auto view = std::make_shared<View>(View{{range_of(buffer), true}, buffer.memory});
  return {view, &view->memory};
}

}  // namespace

Array array_from_buffer(const BufferHandle& buffer, DType type, const Shape& shape, Sharing sharing,
                        Caller caller) {
  const Call call{sharing == Sharing::Copy ? "asarray" : "borrow", caller};
  runtime::Context& context = buffer.device.context();
  graph::check_shape(call, shape);
  if (graph::element_count(shape) != buffer.size) {
    call.fail<ShapeError>("shape {} takes {} elements, but the buffer has {}", to_string(shape),
                          graph::element_count(shape), buffer.size);
  }
  if (sharing == Sharing::Share) {
    return wrap(
        graph::data({shared_view(buffer), graph::dense_layout(shape)}, shape, type, context));
  }
  graph::Storage storage = allocate_dense(call, shape, type, context);
  if (buffer.size > 0) context.device().copy(storage.memory->range, range_of(buffer));
  return wrap(graph::data(std::move(storage), shape, type, context));
}

BufferHandle buffer_from_array(const Input& x, DType type) {
  const Call call{"to_buffer", x.caller};
  const Value value = unwrap(call, x);
  const graph::Storage storage = dense_storage(call, value, type);
  const std::int64_t count = graph::element_count(value.shape());
  BufferHandle buffer = BufferHandle::allocate(Device(value.context()), count, itemsize(type));
  if (count > 0)
    value.context().device().copy(range_of(buffer), api::range_of(storage, type, 0, count));
  return buffer;
}

std::vector<Array> map_recorded(const recording::FunctionHandle& function,
                                std::vector<Operand> operands, Caller caller) {
  const Call call{"map", caller};
  if (function->parameters.size() != operands.size()) {
    call.fail<InvalidArgument>("the function takes {} parameters, but {} operands were given",
                               function->parameters.size(), operands.size());
  }
  const auto array = std::ranges::find_if(operands, [](const Operand& x) { return !x.scalar; });
  if (array == operands.end()) {
    call.fail<TypeError>("every operand is a host number; make one an array with lf::asarray");
  }
  runtime::Context& context = unwrap(call, Array(array->array)).context();

  std::vector<const Operand*> listed;
  listed.reserve(operands.size());
  for (const Operand& operand : operands) listed.push_back(&operand);
  const ops::Sparsity sparsity(listed, ops::Zeros::Computed);

  Values inputs;
  for (Operand& operand : operands) {
    const ir::Type wanted = function->parameters[inputs.size()].value.type;
    if (wanted.is_pointer())
      call.fail<TypeError>("parameter {} is a Ptr, not a Val", inputs.size());
    const DType type = wanted.element;
    Value input = operand.scalar ? graph::constant(graph::scalar_bits(call, *operand.scalar, type),
                                                   {}, type, context)
                                 : HostNumbers::adapt(unwrap(call, std::move(operand.array)), type);
    if (graph::promote(call, type, input.dtype()) != type) {
      call.fail<TypeError>(
          "parameter {} is {}, which cannot hold an array of {}; convert with astype",
          inputs.size(), to_string(type), to_string(input.dtype()));
    }
    inputs.push_back(graph::cast(std::move(input), type));
    require_same_device(call, inputs.front(), inputs.back());
  }
  ops::broadcast_together(call, inputs);
  return wrap(sparsity.apply(graph::map({graph::make_function(*function)}, std::move(inputs))));
}

}  // namespace lanefuse::detail
