#include "devices/vc4/compiler/lowering/tested_loop.hpp"

#include <algorithm>
#include <set>

#include "devices/vc4/compiler/lowering/transform.hpp"
#include "passes/rewrite.hpp"
#include "support/fail.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Instruction;
using ir::Op;
using ir::Value;

bool repeats_at_end(const Instruction& loop) {
  const auto repeats = [&](const Instruction& each) {
    return each.op == Op::Repeat && each.attributes.label == loop.attributes.label;
  };
  const Instruction& last = loop.regions[0].body.back();
  return repeats(last) && !passes::contains(loop.regions[0], [&](const Instruction& each) {
           return repeats(each) && &each != &last;
         });
}

bool escapes(const Instruction& instruction) {
  if (instruction.regions.empty()) return has(instruction.op, ir::Terminator);
  std::set<ir::Label> inside = {instruction.attributes.label};
  return std::ranges::any_of(instruction.regions, [&](const ir::Region& region) {
    return passes::contains(region, [&](const Instruction& each) {
      if (!each.regions.empty()) inside.insert(each.attributes.label);
      return each.op == Op::Return ||
             (has(each.op, ir::Terminator) && !inside.contains(each.attributes.label));
    });
  });
}

std::optional<TestedLoop> TestedLoop::match(const Instruction& loop) {
  if (loop.op != Op::Loop || !repeats_at_end(loop)) return std::nullopt;
  const std::vector<Instruction>& code = loop.regions[0].body;
  const auto test =
      std::ranges::find_if(code, [](const Instruction& each) { return !has(each.op, ir::Pure); });
  if (test->op != Op::If || !test->results.empty()) return std::nullopt;
  const auto only_leaves = [&](int side, const Instruction& construct) {
    const Instruction& first = test->regions[side].body.front();
    return first.op == Op::Exit && first.attributes.label == construct.attributes.label;
  };
  for (const int side : {0, 1}) {
    if (!only_leaves(side, loop) || !only_leaves(1 - side, *test)) continue;
    return TestedLoop{&loop,
                      {code.begin(), test},
                      test->operands[0],
                      side == 0,
                      test->regions[side].body.data(),
                      {test + 1, code.end() - 1},
                      &code.back()};
  }
  return std::nullopt;
}

bool TestedLoop::is_plain(int max_size) const {
  return size_of(loop->regions[0]) <= max_size && std::ranges::none_of(body, escapes) &&
         !passes::contains(loop->regions[0],
                           [](const Instruction& each) { return each.op == Op::Loop; });
}

bool TestedLoop::is_arithmetic(Value value) const {
  std::set<std::uint32_t> others;
  const auto is_other = [&](Value each) { return others.contains(each.id); };
  for (const Instruction& each : body) {
    if (has(each.op, ir::Pure) && std::ranges::none_of(each.operands, is_other)) continue;
    for (const Value result : each.results) others.insert(result.id);
  }
  return !is_other(value);
}

Trip::Trip(const TestedLoop& loop, const Definitions& definitions, std::span<const Value> arguments)
    : loop_(loop), definitions_(definitions) {
  for (std::size_t i = 0; i < arguments.size(); ++i) set(loop.arguments()[i], arguments[i]);
}

Value Trip::operator[](Value value) {
  if (!definitions_.is_inside(value, *loop_.loop)) return value;
  if (!copies_.contains(value.id)) {
    ensure(has(definitions_.of(value)->op, ir::Pure), "a trip's value is needed too soon");
    copy(*definitions_.of(value));
  }
  return copies_[value.id];
}

std::vector<Value> Trip::operator[](std::span<const Value> values) {
  std::vector<Value> copies;
  copies.reserve(values.size());
  for (const Value value : values) copies.push_back((*this)[value]);
  return copies;
}

void Trip::copy(const Instruction& instruction) {
  if (has(instruction.op, ir::Pure) && copies_.contains(instruction.result().id)) return;
  Instruction copied = instruction;
  rename(copied);
  builder().append(std::move(copied));
}

void Trip::rename(Instruction& instruction) {
  ir::Function& function = builder().function();
  ir::Label& label = instruction.attributes.label;
  instruction.operands = (*this)[instruction.operands];
  if (has(instruction.op, ir::Terminator)) label = labels_.at(label);
  if (has(instruction.op, ir::Structured)) label = labels_[ir::Label{label}] = function.new_label();
  for (Value& result : instruction.results) {
    const Value fresh = function.new_value(result.type);
    set(std::exchange(result, fresh), fresh);
  }
  for (ir::Region& region : instruction.regions) {
    for (Instruction& nested : region.body) rename(nested);
  }
}

Expr Trip::is_done() {
  const Expr condition = (*this)[loop_.condition];
  return loop_.leaves_if ? condition : !condition;
}

void Trip::leave() { builder().exit(loop_.exit->attributes.label, (*this)[loop_.exit->operands]); }

}  // namespace lanefuse::vc4::compiler
