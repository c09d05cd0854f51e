#include "devices/opencl/interface.hpp"

#include <span>

#include <lanefuse/error.hpp>

namespace lanefuse::opencl {

namespace {

template <class T>
void put(std::string& bytes, std::span<const T> values) {
  const std::uint64_t size = values.size_bytes();
  bytes.append(reinterpret_cast<const char*>(&size), sizeof size);
  bytes.append(reinterpret_cast<const char*>(values.data()), size);
}

std::string_view take(std::string_view& bytes, std::uint64_t size) {
  if (size > bytes.size()) throw CompileError("a kernel's binary is cut short");
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

template <class T>
T take_one(std::string_view& bytes) {
  T value;
  take(bytes, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string_view take_field(std::string_view& bytes) {
  return take(bytes, take_one<std::uint64_t>(bytes));
}

}  // namespace

lang::Expr Interface::request(Slot slot, ir::Type type) {
  slot.bytes = type.is_pointer() ? 0 : itemsize(type.element);
  const std::vector<ir::Parameter>& parameters = lang::builder().function().parameters;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (slots[i] == slot && parameters[i].value.type == type) return parameters[i].value;
  }
  using Kind = ir::Parameter::Kind;
  const Kind pointer_kind = type.space == ir::Space::Local ? Kind::Local : Kind::Buffer;
  slots.push_back(slot);
  return lang::parameter(type, {.kind = type.is_pointer() ? pointer_kind : Kind::Scalar});
}

std::string Code::serialise() const {
  std::string bytes;
  put<Interface::Facts>(bytes, {&interface.facts, 1});
  put<Slot>(bytes, interface.slots);
  for (const std::string* text : {&interface.constants, &source, &build_options, &binary}) {
    put<char>(bytes, *text);
  }
  return bytes;
}

Code Code::parse(std::string_view bytes) {
  Code code;
  Interface& interface = code.interface;
  std::string_view field = take_field(bytes);
  interface.facts = take_one<Interface::Facts>(field);
  for (field = take_field(bytes); !field.empty();) interface.slots.push_back(take_one<Slot>(field));
  for (std::string* text :
       {&interface.constants, &code.source, &code.build_options, &code.binary}) {
    *text = take_field(bytes);
  }
  return code;
}

}  // namespace lanefuse::opencl
