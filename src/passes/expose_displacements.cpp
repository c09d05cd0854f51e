#include "passes/passes.hpp"
#include "passes/rewrite.hpp"

namespace lanefuse::passes {

namespace {

using ir::Op;
using ir::Value;

/// An index as a sum that cannot wrap, so that an address may take its terms one by one.
struct Sum {
  /// The one that stood beside the constant comes first.
  std::vector<Value> terms;
  Value constant;
};

/// Each term costs a wide addition.
constexpr std::size_t max_terms = 3;

}  // namespace

void expose_displacements(ir::Function& function) {
  ValueMap<Sum> sums;
  rewrite(function, [&](const ir::Instruction& each) -> Replacement {
    if (each.results.empty() || each.result().type.is_vector()) return std::nullopt;
    if (each.op == Op::Const) sums[each.result()] = {.constant = each.result()};
    if (each.op == Op::Add && (each.attributes.flags & ir::NoWrap) != 0) {
      const int side = sums[each.operands[0]].constant.exists() ? 0 : 1;
      Sum sum = sums[each.operands[side]];
      sum.terms.push_back(each.operands[1 - side]);
      if (sum.constant.exists() && sum.terms.size() <= max_terms) sums[each.result()] = sum;
    }
    if (each.op != Op::PtrAdd) return std::nullopt;
    const Sum sum = sums[each.operands[1]];
    if (sum.terms.empty()) return std::nullopt;
    Value pointer = each.operands[0];
    const auto scale = static_cast<std::int64_t>(each.attributes.imm);
    for (const Value term : sum.terms) pointer = lang::builder().ptr_add(pointer, term, scale);
    return lang::Expr(lang::builder().ptr_add(pointer, sum.constant, scale));
  });
}

}  // namespace lanefuse::passes
