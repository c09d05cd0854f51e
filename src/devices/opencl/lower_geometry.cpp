#include "devices/opencl/lowering.hpp"
#include "passes/emulation.hpp"
#include "passes/rewrite.hpp"
#include "passes/vectorize.hpp"

namespace lanefuse::opencl {

using namespace lang;
using ir::Instruction;
using ir::Op;
using passes::contains;
using passes::Replacement;
using passes::rewrite;
using Source = Slot::Source;

namespace {

bool is_barrier(const Instruction& each) { return each.op == Op::Barrier; }
bool is_subgroup_operation(const Instruction& each) {
  return has(each.op, ir::Convergent) && !is_barrier(each);
}

/// Records whether the launch asked for this item.
Expr exists(const Hardware& hardware) {
  const ir::Function& kernel = builder().function();
  Expr within = constant(bool_, 1);
  for (int d = 0; d < 3 && !kernel.whole_groups; ++d) {
    if (kernel.group_size[d] == 1) continue;
    const auto ask = [&](Op op) {
      return query(op, hardware.traits.address_bits == 64 ? uint64 : uint32, d);
    };
    within =
        within & (ask(Op::GroupId) * ask(Op::LocalSize) + ask(Op::LocalId) < ask(Op::GlobalSize));
  }
  return within;
}

void return_unless_it_exists(ir::Function& kernel, const Hardware& hardware) {
  rewrite(
      kernel,
      [&](passes::Substitution&) {
        if_(!exists(hardware), [] { builder().emit_effect(Op::Return, {}); });
      },
      [](const Instruction&) { return std::nullopt; });
}

/// PTX has a barrier that does not wait for items that have returned.
void let_barriers_skip_returned_items(ir::Function& kernel) {
  const bool all_stay = kernel.whole_groups && !ir::returns_early(kernel);
  ir::walk(kernel.body, [&](Instruction& each) {
    if (!is_barrier(each)) return;
    if (all_stay) each.attributes.flags |= ir::AllItems;
    if (!kernel.whole_groups) each.attributes.flags &= ~ir::AllItems;
  });
}

Launching serialise(ir::Function& kernel, const Hardware& hardware) {
  passes::vectorize(kernel, {.max_group_size = hardware.traits.max_group_size});
  return Launching::Serial;
}

Launching arrange_items(ir::Function& kernel, const Hardware& hardware) {
  const int width = kernel.subgroup_size;
  if (width == 1) {
    rewrite(kernel, [](const Instruction& each) {
      return is_subgroup_operation(each) ? Replacement(each.operands[0]) : std::nullopt;
    });
  }
  const bool has_barriers = contains(kernel.body, is_barrier);
  if (hardware.has_ptx) {
    const auto [x, y, z] = kernel.group_size;
    lower_to_warps(kernel, kernel.whole_groups && x != 0 && x * y * z % width == 0 &&
                               !ir::returns_early(kernel));
    let_barriers_skip_returned_items(kernel);
  } else {
    const bool diverges =
        contains(kernel.body, is_subgroup_operation) || !passes::barriers_are_uniform(kernel);
    // A processor's driver would serialise the items too, and PoCL's can crash on barriers as
    // intricate as these or a template's.
    if (hardware.kind == Hardware::Kind::Processor &&
        (diverges || (has_barriers && kernel.whole_groups))) {
      return serialise(kernel, hardware);
    }
    if (diverges) {
      passes::converge(kernel, hardware.traits.max_group_size, [&] { return exists(hardware); });
      return Launching::RoundedUp;
    }
    if (has_barriers && !kernel.whole_groups) return Launching::InPieces;
  }
  if (!kernel.whole_groups) return_unless_it_exists(kernel, hardware);
  return Launching::RoundedUp;
}

/// Answers the IR's queries from OpenCL's and from parameters.
class Queries {
 public:
  Queries(Interface& interface, const Instruction& asking)
      : interface_(interface),
        type_(asking.result().type.element),
        dimension_(static_cast<int>(asking.attributes.imm)) {}

  [[nodiscard]] Expr answer(Op op) const {
    const ir::Function& kernel = builder().function();
    const Launching launching = interface_.facts.launching;
    switch (op) {
      case Op::GlobalId: {
        const Expr first = answer(Op::GroupId) * answer(Op::LocalSize);
        const Expr from_zero = first + answer(Op::LocalId);
        return from_zero + answer(Op::GlobalOffset);
      }
      case Op::GroupId:
        return launching == Launching::InPieces ? native(op) + given(Source::FirstGroup)
                                                : native(op);
      case Op::LocalSize:
        if (const int required = kernel.group_size[dimension_]) return constant(type_, required);
        return launching == Launching::RoundedUp ? native(op) : given(Source::LocalSize);
      case Op::GlobalSize: return given(Source::GlobalSize);
      case Op::GroupCount: return given(Source::GroupCount);
      case Op::GlobalOffset:
        return kernel.whole_groups ? constant(type_, 0) : given(Source::GlobalOffset);
      case Op::Dimensions: return given(Source::Dimensions);
      default: return native(op);
    }
  }

 private:
  [[nodiscard]] Expr native(Op op) const { return query(op, type_, dimension_); }
  [[nodiscard]] Expr given(Source source) const {
    return interface_.request({source, dimension_}, type_);
  }

  Interface& interface_;
  DType type_;
  int dimension_;
};

void number_subgroups(ir::Function& kernel) {
  rewrite(kernel, [width = kernel.subgroup_size](const Instruction& each) -> Replacement {
    const auto index = [] { return cast(uint32, passes::index_in_group()); };
    switch (each.op) {
      case Op::LaneId: return cast(each.result().type, index() % width);
      case Op::SubgroupId: return cast(each.result().type, index() / width);
      case Op::SubgroupSize: return constant(each.result().type, width);
      default: return std::nullopt;
    }
  });
}

}  // namespace

void lower_geometry(ir::Function& kernel, Interface& interface, const Hardware& hardware,
                    bool is_serial) {
  interface.facts.launching = (is_serial ? serialise : arrange_items)(kernel, hardware);
  number_subgroups(kernel);
  rewrite(kernel, [&](const Instruction& each) -> Replacement {
    if (info(each.op).rule != ir::Rule::Query) return std::nullopt;
    return Queries(interface, each).answer(each.op);
  });
}

}  // namespace lanefuse::opencl
