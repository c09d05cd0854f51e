#include "devices/vc4/compiler/lowering/transform.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Instruction;

void transform(std::span<const Instruction> code, Transformer transformer) {
  for (const Instruction& old : code) {
    builder().set_location(old.location);
    if (transformer(old)) continue;
    Instruction copy = {old.op, old.results, old.operands, old.attributes, {}, old.location};
    for (const ir::Region& nested : old.regions) {
      copy.regions.push_back(
          builder().region(nested.arguments, [&] { transform(nested.body, transformer); }));
    }
    builder().append(std::move(copy));
  }
}

void transform(ir::Function& function, Transformer transformer) {
  passes::rebuild(function, [&](const ir::Region& old) { transform(old.body, transformer); });
}

void define(ir::Value result, Expr value) {
  builder().append(
      {ir::Op::Select, {result}, {constant(bool_, 1).value(), value.value(), value.value()}});
}

void block_for(const Instruction& construct, FunctionRef<void()> fill) {
  Instruction block = {ir::Op::Block, construct.results, {}, {.label = construct.attributes.label}};
  block.regions.push_back(builder().region({}, fill));
  builder().append(std::move(block));
}

int size_of(const ir::Region& region) {
  int size = 0;
  ir::walk(region, [&](const Instruction&) { ++size; });
  return size;
}

}  // namespace lanefuse::vc4::compiler
