#include <map>

#include "devices/opencl/lowering.hpp"
#include "devices/opencl/tables.hpp"
#include "passes/rewrite.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::opencl {

using namespace lang;
using ir::Instruction;
using ir::Op;
using passes::Replacement;
using Kind = ir::Parameter::Kind;
using Source = Slot::Source;

namespace {

/// No parameter takes more, with its padding.
constexpr int parameter_bytes = 8;
constexpr ir::Type constant_pointer = ir::Type::pointer(ir::Space::Constant);

/// Which pointers point into a table.
passes::ValueMap<char> trace_tables(const ir::Function& kernel) {
  passes::ValueMap<char> in_table;
  bool changed = false;
  const auto flow = [&](std::span<const ir::Value> from, std::span<const ir::Value> to) {
    for (std::size_t i = 0; i < to.size(); ++i) {
      if (in_table[from[i]] == 0 || in_table[to[i]] != 0) continue;
      in_table[to[i]] = 1;
      changed = true;
    }
  };
  for (const ir::Parameter& each : kernel.parameters) {
    if (each.kind != Kind::Table) continue;
    in_table[each.value] = 1;
    changed = true;
  }
  std::vector<const Instruction*> constructs(kernel.label_count);
  while (std::exchange(changed, false)) {
    ir::walk(kernel.body, [&](const Instruction& each) {
      const std::span operands = each.operands;
      const ir::Label label = each.attributes.label;
      if (!each.regions.empty()) constructs[label] = &each;
      if (each.op == Op::Exit) flow(operands, constructs[label]->results);
      if (each.op == Op::Loop || each.op == Op::Repeat) {
        flow(operands, constructs[label]->regions[0].arguments);
      }
      if (each.op == Op::PtrAdd) flow(operands, each.results);
      if (each.op != Op::Select) return;
      flow(operands.subspan(1), each.results);
      flow(operands.subspan(2), each.results);
    });
  }
  return in_table;
}

/// Records the value of a parameter of the IR.
class Passing {
 public:
  Passing(Interface& interface, const ir::Parameter& parameter, int index)
      : interface_(interface), parameter_(parameter), index_(index) {}

  Expr record(DType offset_type) {
    const ir::Type type = parameter_.value.type;
    if (parameter_.kind == Kind::Scalar) return numbers(type);
    if (parameter_.kind == Kind::Local) return request(Source::Local, type);
    if (parameter_.kind != Kind::Buffer) {
      const Expr block = interface_.request({Source::Block}, type);
      return advance(block, request(Source::BlockOffset, int32), uint8);
    }
    const Expr buffer = request(Source::Buffer, type);
    ir::Parameter& added = builder().function().parameters.back();
    added.read_only = parameter_.read_only;
    added.no_alias = parameter_.no_alias;
    return advance(buffer, request(Source::BufferOffset, offset_type), uint8);
  }

 private:
  Expr request(Source source, ir::Type type, int lane = 0) {
    const Expr value = interface_.request({source, index_, lane}, type);
    builder().function().parameters.back().name = parameter_.name;
    return value;
  }

  Expr numbers(ir::Type type) {
    Exprs lanes(type.lanes);
    for (int k = 0; k < type.lanes; ++k) {
      const ir::Type passed = type.is_bool() ? uint8 : type.scalar();
      lanes[k] = cast(type.scalar(), request(Source::Number, passed, k));
    }
    return pack(lanes);
  }

  Interface& interface_;
  const ir::Parameter& parameter_;
  int index_;
};

void drop_unused(ir::Function& kernel, Interface& interface) {
  passes::ValueMap<char> is_used;
  ir::walk(kernel.body, [&](const Instruction& each) {
    for (const ir::Value operand : each.operands) is_used[operand] = 1;
  });
  for (std::ptrdiff_t i = std::ssize(kernel.parameters) - 1; i >= 0; --i) {
    if (is_used[kernel.parameters[i].value] != 0) continue;
    kernel.parameters.erase(kernel.parameters.begin() + i);
    interface.slots.erase(interface.slots.begin() + i);
  }
}

}  // namespace

void lower_parameters(ir::Function& kernel, Interface& interface, const Hardware& hardware) {
  const passes::ValueMap<char> in_table = trace_tables(kernel);
  passes::ValueMap<char> reads_entry;
  ir::walk(kernel.body, [&](const Instruction& each) {
    if (each.op != Op::Load || !each.result().type.is_pointer()) return;
    reads_entry[each.result()] = in_table[each.operands[0]];
  });
  const std::vector<ir::Parameter> given = std::exchange(kernel.parameters, {});
  const auto pass = [&](passes::Substitution& values) {
    const DType offset_type = hardware.traits.address_bits == 64 ? int64 : int32;
    for (int i = 0; i < std::ssize(given); ++i) {
      values.replace(given[i].value, Passing(interface, given[i], i).record(offset_type).value());
    }
  };
  passes::rewrite(kernel, pass, [&](const Instruction& each) -> Replacement {
    if (each.op != Op::Load || reads_entry[each.result()] == 0) return std::nullopt;
    const auto entry = [&] { return Exprs{load_entry(each.operands[0], interface, hardware)}; };
    if (each.operands.size() == 1) return entry().front();
    return if_value(each.operands[1], entry, {from_bits(each.result().type, 0)}).front();
  });
}

void lower_constants(ir::Function& kernel, Interface& interface) {
  std::map<std::pair<std::uint32_t, std::vector<std::uint8_t>>, std::int64_t> offsets;
  passes::rewrite(kernel, [&](const Instruction& each) -> Replacement {
    if (each.op != Op::Alloc || each.result().type != constant_pointer) return std::nullopt;
    const ir::Attributes& array = each.attributes;
    std::string& data = interface.constants;
    const auto [entry, is_new] =
        offsets.try_emplace({array.align, array.data}, round_up(std::ssize(data), array.align));
    if (is_new) {
      data.resize(entry->second);
      data.append(array.data.begin(), array.data.end());
    }
    return advance(interface.request({Source::Constants}, constant_pointer),
                   constant(int32, entry->second), uint8);
  });
}

void fit_parameters(ir::Function& kernel, Interface& interface, const Hardware& hardware) {
  drop_unused(kernel, interface);
  const std::ptrdiff_t room = hardware.max_parameter_bytes / parameter_bytes;
  if (std::ssize(kernel.parameters) <= room) return;
  const auto spill = [&](passes::Substitution& values) {
    const Expr block = interface.request({Source::Block}, constant_pointer);
    std::vector<ir::Parameter>& parameters = builder().function().parameters;
    for (std::ptrdiff_t i = std::ssize(parameters) - 1; i >= 0 && std::ssize(parameters) > room;
         --i) {
      const ir::Value number = parameters[i].value;
      if (number.type.is_pointer()) continue;
      const int at = interface.slots[i].spilled_at = interface.facts.spilled_bytes;
      interface.facts.spilled_bytes += parameter_bytes;
      values.replace(number, load(number.type, advance(block, constant(int32, at), uint8)).value());
      parameters.erase(parameters.begin() + i);
    }
  };
  passes::rewrite(kernel, spill, [](const Instruction&) { return std::nullopt; });
  if (std::ssize(kernel.parameters) > room) {
    fail<CompileError>(
        "kernel '{}' takes {} pointers as parameters, and {} has room for {} in its {} bytes; "
        "pass the buffers in a list",
        kernel.name, kernel.parameters.size(), hardware.name, room, hardware.max_parameter_bytes);
  }
}

}  // namespace lanefuse::opencl
