#include "api/program_arguments.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/ranges.h>

#include "api/buffer.hpp"
#include "support/fail.hpp"

namespace lanefuse {

namespace {

using Kind = KernelParameter::Kind;

std::string spell(detail::ValueType type) {
  if (type.lanes == 1) return std::string(to_string(type.element));
  return fmt::format("{} x {}", type.lanes, to_string(type.element));
}

/// Checks one argument, whichever kind it is, and adds it.
class Binder {
 public:
  Binder(const ir::Parameter& parameter, std::int64_t kernel_alignment, api::BoundArguments& bound)
      : parameter_(api::describe(parameter)), kernel_alignment_(kernel_alignment), bound_(bound) {}

  void operator()(const std::vector<Scalar>& lanes) const {
    if (parameter_.kind != Kind::Value || std::ssize(lanes) != parameter_.lanes) {
      refuse(lanes.size() == 1 ? "a number" : fmt::format("a vector of {} numbers", lanes.size()));
    }
    std::vector<detail::recording::Term> terms;
    terms.reserve(lanes.size());
    for (const Scalar& lane : lanes) {
      std::visit([&](auto number) { terms.emplace_back(number); }, lane.value());
    }
    bound_.add_numbers(terms);
  }

  void operator()(const detail::ByteBlock& block) const {
    const std::int64_t size = std::ssize(block.bytes);
    const bool is_value = parameter_.kind == Kind::Value && !block.is_struct;
    const bool is_padded = parameter_.lanes == 3 && size == parameter_.bytes / 3 * 4;
    if ((!is_value && parameter_.kind != Kind::Struct) ||
        (size != parameter_.bytes && !is_padded)) {
      refuse(fmt::format("{}{} bytes", block.is_struct ? "a struct of " : "", size));
    }
    const std::span bytes = std::span(block.bytes).first(parameter_.bytes);
    if (!is_value || parameter_.lanes > 1) return bound_.add_bytes(bytes);
    ir::Bits bits = 0;
    std::memcpy(&bits, bytes.data(), bytes.size());
    bound_.add_bits(parameter_.dtype == bool_ ? ir::Bits{bits != 0} : bits);
  }

  void operator()(const detail::TypedBuffer& buffer) const {
    if (parameter_.kind != Kind::Buffer) refuse("a buffer of " + spell(buffer.type));
    check_pointee(buffer);
    bound_.add_buffer(buffer.handle);
  }

  void operator()(std::nullptr_t) const {
    if (parameter_.kind != Kind::Buffer) refuse("a null pointer");
    bound_.add_null();
  }

  void operator()(const std::vector<detail::TypedBuffer>& buffers) const {
    if (parameter_.kind != Kind::BufferList) refuse("a list of buffers");
    std::vector<detail::BufferHandle> handles;
    handles.reserve(buffers.size());
    for (const detail::TypedBuffer& buffer : buffers) {
      check_pointee(buffer);
      handles.push_back(buffer.handle);
    }
    bound_.add_table(handles);
  }

  void operator()(LocalMemory memory) const {
    // More than any device has, and little enough that sums of sizes cannot overflow.
    constexpr std::int64_t most = std::int64_t{1} << 40;
    if (parameter_.kind != Kind::LocalMemory) refuse("local memory");
    if (memory.bytes < 1 || memory.bytes > most) {
      fail<InvalidArgument>("'{}' cannot have {} bytes of local memory", parameter_.name,
                            memory.bytes);
    }
    bound_.add_bits(memory.bytes);
  }

 private:
  [[noreturn]] void refuse(std::string_view given, std::string_view remedy = "") const {
    fail<TypeError>("'{}' takes {}, and was given {}{}", parameter_.name, to_string(parameter_),
                    given, remedy);
  }

  void check_pointee(const detail::TypedBuffer& buffer) const {
    if (parameter_.dtype && parameter_.dtype != buffer.type.element) {
      refuse("a buffer of " + spell(buffer.type));
    }
    if (buffer.type.lanes == 3 && parameter_.lanes != 1 && parameter_.lanes != 3) {
      refuse("a buffer of " + spell(buffer.type),
             "; a Vec of three is packed, and OpenCL's takes the room of four, so use Vec<T, 4>");
    }
    // A type's alignment divides its size, and only matters as far as the kernel relies on it.
    const std::int64_t align = std::min(parameter_.bytes & -parameter_.bytes, kernel_alignment_);
    if (const std::int64_t excess = misalignment(buffer.handle, align); excess != 0) {
      fail<InvalidArgument>(
          "'{}' takes {}, which must start at a multiple of {} bytes, and this one is {} past one",
          parameter_.name, to_string(parameter_), align, excess);
    }
  }

  KernelParameter parameter_;
  std::int64_t kernel_alignment_;
  api::BoundArguments& bound_;
};

void require_count(const std::vector<ir::Parameter>& parameters, std::size_t given) {
  if (given == parameters.size()) return;
  std::vector<std::string_view> names;
  names.reserve(parameters.size());
  for (const ir::Parameter& parameter : parameters) names.emplace_back(parameter.name);
  std::string missing;
  if (given < parameters.size()) {
    missing =
        fmt::format("; '{}' needs {}", names[given], to_string(api::describe(parameters[given])));
  }
  fail<InvalidArgument>("it takes {} argument{} ({}), and was given {}{}", names.size(),
                        names.size() == 1 ? "" : "s", fmt::join(names, ", "), given, missing);
}

}  // namespace

std::string to_string(const KernelParameter& parameter) {
  std::string element = "any type";
  if (parameter.dtype) {
    element = spell({*parameter.dtype, parameter.lanes});
  } else if (parameter.bytes != 1) {
    element = fmt::format("structs of {} bytes", parameter.bytes);
  }
  switch (parameter.kind) {
    case Kind::Value:
      return (parameter.lanes == 1 ? "a number of type " : "a vector of ") + element;
    case Kind::Struct: return fmt::format("a struct of {} bytes", parameter.bytes);
    case Kind::Buffer: return "a buffer of " + element;
    case Kind::BufferList: return "a list of buffers of " + element;
    case Kind::LocalMemory: return "local memory for " + element;
  }
  bug("a parameter of no kind");
}

KernelParameter api::describe(const ir::Parameter& parameter) {
  constexpr std::array kinds = {Kind::Value, Kind::Buffer, Kind::BufferList, Kind::LocalMemory,
                                Kind::Struct};
  KernelParameter described = {
      .name = parameter.name,
      .kind = kinds.at(static_cast<int>(parameter.kind)),
      .bytes = parameter.bytes,
      .read_only = parameter.read_only || parameter.value.type.space == ir::Space::Constant};
  const bool is_value = described.kind == Kind::Value;
  if (is_value || (described.kind != Kind::Struct && parameter.bytes == 0)) {
    const ir::Type type = is_value ? parameter.value.type : parameter.pointee;
    described.dtype = type.element;
    described.lanes = type.lanes;
    described.bytes = std::int64_t{type.lanes} * itemsize(type.element);
  }
  return described;
}

void api::bind_checked(const Launcher& kernel, std::span<const KernelArgument> arguments,
                       BoundArguments& bound) {
  const std::vector<ir::Parameter>& parameters = kernel.function().parameters;
  require_count(parameters, arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    std::visit(Binder(parameters[i], kernel.buffer_alignment(), bound), arguments[i].contents());
  }
}

detail::BufferHandle detail::reinterpret(const BufferHandle& buffer, int element_bytes, int align) {
  const std::int64_t bytes = range_of(buffer).bytes;
  if (bytes % element_bytes != 0) {
    fail<InvalidArgument>("a buffer of {} bytes does not hold a whole number of elements of {}",
                          bytes, element_bytes);
  }
  if (misalignment(buffer, align) != 0) {
    fail<InvalidArgument>("reinterpret: the buffer does not start at a multiple of {} bytes",
                          align);
  }
  return {buffer.device, buffer.memory, buffer.offset, bytes / element_bytes, element_bytes};
}

}  // namespace lanefuse
