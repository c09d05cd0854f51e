#include "devices/vc4/compiler/ports.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Op;

namespace {

constexpr std::array<std::string_view, 10> names = {
    "tmu0", "tmu1",  "vpm",   "read-setup", "write-setup",
    "load", "store", "mutex", "semaphore",  "interrupt"};

std::string name_of(Port port) { return std::string(names[static_cast<std::size_t>(port)]); }

ir::Attributes naming(Port port) {
  return {.align = 1, .flags = ir::Volatile, .text = name_of(port)};
}

ir::Value nowhere() { return from_bits(ir::Type::pointer(ir::Space::Private), 0).value(); }

std::optional<Port> named_port(const ir::Instruction& access, bool is_volatile) {
  if (access.op != Op::Load && access.op != Op::Store) return std::nullopt;
  if (((access.attributes.flags & ir::Volatile) != 0) != is_volatile) return std::nullopt;
  const auto* name = std::ranges::find(names, access.attributes.text);
  return name == names.end() ? std::nullopt
                             : std::optional(static_cast<Port>(name - names.begin()));
}

}  // namespace

void write_port(Port port, Expr value) {
  builder().emit_effect(Op::Store, {nowhere(), value.value()}, naming(port));
}

Expr read_port(Port port, ir::Type type) {
  return builder().emit(Op::Load, type, {nowhere()}, naming(port));
}

void wait_for(Port port) { read_port(port); }

std::optional<Port> port_of(const ir::Instruction& instruction) {
  return named_port(instruction, true);
}

void send_through(Port tmu, ir::Instruction& load) { load.attributes.text = name_of(tmu); }

std::optional<Port> tmu_of(const ir::Instruction& instruction) {
  return named_port(instruction, false);
}

}  // namespace lanefuse::vc4::compiler
