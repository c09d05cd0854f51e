#include <algorithm>
#include <cstring>

#include <lanefuse/creation.hpp>
#include <lanefuse/exchange.hpp>

#include "api/evaluate.hpp"
#include "array/primitives.hpp"
#include "array/types.hpp"
#include "ir/evaluate.hpp"
#include "runtime/context.hpp"
#include "sparse/matrix.hpp"
#include "support/interruption.hpp"

namespace lanefuse {

using namespace api;

namespace {

graph::Strides checked_strides(const Call& call, const Strided& memory) {
  graph::check_shape(call, memory.shape);
  if (memory.data == nullptr && graph::element_count(memory.shape) > 0) {
    call.fail<InvalidArgument>("the address of an array of shape {} is null",
                               to_string(memory.shape));
  }
  if (memory.strides.empty()) return graph::row_major_strides(memory.shape);
  if (memory.strides.size() != memory.shape.size()) {
    call.fail<ShapeError>("shape {} needs {} strides, but {} were given", to_string(memory.shape),
                          memory.shape.size(), memory.strides.size());
  }
  return {memory.strides.begin(), memory.strides.end()};
}

/// Whether the elements fill a block of memory, in whatever order of the axes.
bool fills_a_block(const Shape& shape, const graph::Strides& strides) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (std::size_t k = 0; k < shape.size(); ++k) {
    if (shape[k] > 1) axes.emplace_back(strides[k], shape[k]);
  }
  std::ranges::sort(axes);
  std::int64_t expected = 1;
  for (const auto& [stride, extent] : axes) {
    if (stride != expected) return false;
    expected *= extent;
  }
  return true;
}

/// Reads the host's elements in row-major order, converting each.
class Walk {
 public:
  Walk(const Strided& host, graph::Strides strides, DType type)
      : host_(host),
        strides_(std::move(strides)),
        type_(type),
        convert_(type == host.dtype ? nullptr : ir::cast_function(host.dtype, type)),
        position_(host.shape.size()) {}

  void read(std::byte* to, std::int64_t count) {
    const auto* data = static_cast<const std::byte*>(host_.data);
    for (std::int64_t n = 0; n < count; ++n, advance()) {
      ir::Bits bits = 0;
      copy_element(&bits, data + offset_ * itemsize(host_.dtype), host_.dtype);
      if (convert_ != nullptr) bits = convert_(bits, 0, 0);
      copy_element(to + n * itemsize(type_), &bits, type_);
    }
  }

 private:
  /// Constant sizes keep this from being a call.
  static void copy_element(void* to, const void* from, DType type) {
    switch (itemsize(type)) {
      case 1: std::memcpy(to, from, 1); break;
      case 2: std::memcpy(to, from, 2); break;
      case 4: std::memcpy(to, from, 4); break;
      default: std::memcpy(to, from, 8);
    }
  }

  void advance() {
    for (std::size_t k = position_.size(); k-- > 0;) {
      offset_ += strides_[k];
      if (++position_[k] < host_.shape[k]) return;
      offset_ -= strides_[k] * position_[k];
      position_[k] = 0;
    }
  }

  const Strided& host_;
  graph::Strides strides_;
  DType type_;
  ir::LaneFunction convert_;
  std::vector<std::int64_t> position_;
  std::int64_t offset_ = 0;
};

Value copy_element_wise(const Call& call, const Strided& host, graph::Strides strides, DType type,
                        runtime::Context& context) {
  constexpr std::int64_t staged_elements = 1 << 18;
  const std::int64_t count = graph::element_count(host.shape);
  graph::Storage storage = allocate_dense(call, host.shape, type, context);
  std::vector<std::byte> staging(std::min(count, staged_elements) * itemsize(type));
  Walk walk(host, std::move(strides), type);
  for (std::int64_t first = 0; first < count; first += staged_elements) {
    check_interruption();
    const std::int64_t part = std::min(staged_elements, count - first);
    walk.read(staging.data(), part);
    context.device().write(range_of(storage, type, first, part), staging.data());
  }
  return graph::data(std::move(storage), host.shape, type, context);
}

/// Memory that is not Lanefuse's, and whoever keeps it alive.
struct Loan {
  Loan(runtime::Memory memory, std::shared_ptr<const void> owner, backend::Device& device)
      : memory(memory), owner(std::move(owner)), device(device) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (owner) device.keep_until_done(owner);
  }

  runtime::Memory memory;
  std::shared_ptr<const void> owner;
  backend::Device& device;
};

void require_addresses(const Call& call, const runtime::Context& context) {
  if (context.traits().has_addresses) return;
  call.fail<InvalidArgument>("memory on {} has no addresses, so it can only be copied",
                             context.name());
}

}  // namespace

Array asarray(const Strided& host, const Device& device, std::optional<DType> type, Caller caller) {
  // Below this, converting on the host is quicker than compiling a kernel for it.
  constexpr std::int64_t worth_a_kernel = 1 << 20;
  const Call call{"asarray", caller};
  runtime::Context& context = device.context();
  graph::Strides strides = checked_strides(call, host);
  const DType wanted = type.value_or(host.dtype);
  const std::int64_t count = graph::element_count(host.shape);
  const bool converts_on_host =
      wanted != host.dtype && (count < worth_a_kernel || !device.supports(host.dtype));
  if (count == 0 || converts_on_host || !fills_a_block(host.shape, strides)) {
    return wrap(copy_element_wise(call, host, std::move(strides), wanted, context));
  }

  require_support(call, context, wanted);
  graph::Storage storage = allocate_dense(call, host.shape, host.dtype, context);
  context.device().write(range_of(storage, host.dtype, 0, count), host.data);
  if (!graph::is_dense({.strides = strides}, host.shape)) storage.layout.strides = strides;
  const Value value =
      graph::cast(graph::data(std::move(storage), host.shape, host.dtype, context), wanted);
  evaluate(call, {&value, 1});
  return wrap(value);
}

Array asarray(const std::vector<Scalar>& numbers, const Shape& shape, const Device& device,
              std::optional<DType> type, Caller caller) {
  const Call call{"asarray", caller};
  if (!type) {
    type = numbers.empty() ? float32 : bool_;
    for (const Scalar& number : numbers) type = std::max(*type, graph::default_type(number));
  }
  std::vector<std::byte> bytes(numbers.size() * itemsize(*type));
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    const ir::Bits bits = type == bool_ ? ir::Bits{graph::to_double(numbers[k]) != 0}
                                        : graph::scalar_bits(call, numbers[k], *type);
    std::memcpy(&bytes[k * itemsize(*type)], &bits, itemsize(*type));
  }
  return detail::copy_from_host(bytes.data(), numbers.size(), *type, shape, device, caller);
}

void read_bytes(Input x, std::span<std::byte> host) {
  const Call call{"read_bytes", x.caller};
  const Value value = unwrap(call, x);
  const std::int64_t bytes = graph::element_count(value.shape()) * itemsize(value.dtype());
  if (bytes != std::ssize(host)) {
    call.fail<ShapeError>("the array has {} bytes, and the host's memory {}", bytes, host.size());
  }
  read_elements(call, value, value.dtype(), host.data());
}

Array borrow(const Strided& memory, const Device& device, Caller caller) {
  const Call call{"borrow", caller};
  runtime::Context& context = device.context();
  graph::Layout layout{.strides = checked_strides(call, memory)};
  require_support(call, context, memory.dtype);
  require_addresses(call, context);
  if (graph::element_count(memory.shape) == 0) return asarray(memory, device, {}, caller);
  const std::int64_t size = itemsize(memory.dtype);
  if (reinterpret_cast<std::uintptr_t>(memory.data) % size != 0) {
    call.fail<InvalidArgument>("{} is not aligned to the {} bytes that {} needs", memory.data, size,
                               to_string(memory.dtype));
  }

  std::int64_t span = 1;
  for (std::size_t k = 0; k < memory.shape.size(); ++k) {
    const std::int64_t reach = layout.strides[k] * (memory.shape[k] - 1);
    span += std::abs(reach);
    layout.offset -= std::min<std::int64_t>(reach, 0);
  }
  void* lowest = static_cast<std::byte*>(memory.data) - layout.offset * size;
  const auto loan =
      std::make_shared<Loan>(*context.borrow(lowest, span * size), memory.owner, context.device());
  return wrap(
      graph::data({{loan, &loan->memory}, std::move(layout)}, memory.shape, memory.dtype, context));
}

Array owned(Input x) {
  const Call call{"owned", x.caller};
  const Value stored = unwrap_stored(call, Array(x.array));
  if (stored.node->is_traced()) return std::move(x.array);
  evaluate(call, {&stored, 1});
  if (!stored.node->storage(stored.result).memory->borrowed) return std::move(x.array);
  const Value copy = graph::copy(stored);
  evaluate(call, {&copy, 1});
  const std::optional<sparse::Matrix> matrix = as_sparse(x.array);
  return wrap(matrix ? sparse::handle({matrix->pattern, copy}) : copy);
}

Strided share(Input x, const ShareOptions& options) {
  const Call call{"share", x.caller};
  Value value = unwrap(call, x);
  require_addresses(call, value.context());
  evaluate_for_read(call, value);
  if (options.copy) {
    value = graph::copy(value);
    evaluate(call, {&value, 1});
  }
  const graph::Storage& storage = value.node->storage(value.result);
  // The application's stream is waited for first, and then the memory is let go.
  struct Owner {
    runtime::MemoryRef memory;
    std::shared_ptr<void> handover;
  };
  return {.data = range_of(storage, value.dtype(), 0, 0).address(),
          .dtype = value.dtype(),
          .shape = value.shape(),
          .strides = {storage.layout.strides.begin(), storage.layout.strides.end()},
          .owner = std::make_shared<Owner>(
              Owner{storage.memory, value.context().device().hand_over(options.stream)})};
}

void* native_stream(const Device& device) { return device.context().device().stream(); }

}  // namespace lanefuse
