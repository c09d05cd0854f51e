// C's unary and binary operators.

#include "clc/clang/lowering.hpp"
#include "clc/refusal.hpp"

namespace lanefuse::clc {

using ir::Op;

namespace {

/// C leaves the overflow of signed scalars undefined, and promotes the narrow ones first.
std::uint8_t overflow_promise(ir::Type type) {
  return type.is_signed() && !type.is_vector() && itemsize(type.element) >= 4 ? ir::NoWrap : 0;
}

Expr moved(Expr pointer, Expr steps, std::int64_t stride) {
  return lang::builder().ptr_add(pointer.value(), steps.value(), stride);
}

Expr negated_index(Expr index) { return -cast(difference_type(), index); }

Expr arithmetic(clang::BinaryOperatorKind kind, Expr a, Expr b) {
  const std::uint8_t promise = overflow_promise(a.type());
  switch (kind) {
    case clang::BO_Add: return lang::apply(Op::Add, {a, b}, promise);
    case clang::BO_Sub: return lang::apply(Op::Sub, {a, b}, promise);
    case clang::BO_Mul: return lang::apply(Op::Mul, {a, b}, promise);
    case clang::BO_Div: return a / b;
    case clang::BO_Rem: return a % b;
    case clang::BO_Shl: return a << b;
    case clang::BO_Shr: return a >> b;
    case clang::BO_And: return a & b;
    case clang::BO_Or: return a | b;
    case clang::BO_Xor: return a ^ b;
    case clang::BO_EQ: return a == b;
    case clang::BO_NE: return a != b;
    case clang::BO_LT: return a < b;
    case clang::BO_LE: return a <= b;
    case clang::BO_GT: return a > b;
    case clang::BO_GE: return a >= b;
    default: bug("an operator without a meaning");
  }
}

clang::BinaryOperatorKind plain_kind(const clang::BinaryOperator& node) {
  return node.isCompoundAssignmentOp()
             ? clang::BinaryOperator::getOpForCompoundAssignment(node.getOpcode())
             : node.getOpcode();
}

}  // namespace

Expr Lowering::unary(const clang::UnaryOperator& node) {
  if (node.isIncrementDecrementOp()) return stepped(node);
  switch (node.getOpcode()) {
    case clang::UO_AddrOf: return address(node.getSubExpr());
    case clang::UO_Plus: return value(node.getSubExpr());
    case clang::UO_Minus: return -value(node.getSubExpr());
    case clang::UO_Not: return ~value(node.getSubExpr());
    case clang::UO_LNot: return from_truth(unit_.value_type(node.getType()), condition(&node));
    default:
      refuse("'{}' is not part of OpenCL C 1.2",
             clang::UnaryOperator::getOpcodeStr(node.getOpcode()).str());
  }
}

Expr Lowering::stepped(const clang::UnaryOperator& node) {
  const Place place = object(node.getSubExpr());
  const Expr before = place.load();
  const int step = node.isIncrementOp() ? 1 : -1;
  Expr after;
  if (before.type().is_pointer()) {
    after = moved(before, lang::constant(int32, step), unit_.stride(node.getType()));
  } else {
    const Expr number = as_index(before);
    after = convert(before.type(),
                    arithmetic(clang::BO_Add, number, lang::constant(number.type(), step)));
  }
  place.store(after);
  return node.isPrefix() ? after : before;
}

Expr Lowering::binary(const clang::BinaryOperator& node) {
  if (node.isComparisonOp() || node.isLogicalOp()) {
    return from_truth(unit_.value_type(node.getType()), truth(node));
  }
  if (node.isCommaOp()) {
    discard(node.getLHS());
    return value(node.getRHS());
  }
  if (node.isAssignmentOp()) {
    const Expr assigned = value(node.getRHS());
    object(node.getLHS()).store(assigned);
    return assigned;
  }
  const Addend left = addend(node, node.getLHS());
  return combine(node, left, addend(node, node.getRHS()));
}

Expr Lowering::updated(const clang::CompoundAssignOperator& node) {
  const Addend right = addend(node, node.getRHS());
  const Place place = object(node.getLHS());
  const Expr before = place.load();
  const Expr left = convert(unit_.value_type(node.getComputationLHSType()), before);
  const Expr after = convert(before.type(), combine(node, {left}, right));
  place.store(after);
  return after;
}

/// A bool for each lane.
Expr Lowering::truth(const clang::BinaryOperator& node) {
  if (node.isComparisonOp()) {
    const Expr left = value(node.getLHS());
    return arithmetic(node.getOpcode(), left, convert(left.type(), value(node.getRHS())));
  }
  const bool is_and = node.getOpcode() == clang::BO_LAnd;
  const Expr left = condition(node.getLHS());
  if (node.getType()->isVectorType()) {
    const ir::Type type(bool_, unit_.value_type(node.getType()).lanes);
    return lang::apply(is_and ? Op::And : Op::Or,
                       {convert(type, left), convert(type, condition(node.getRHS()))});
  }
  return lang::if_value(is_and ? left : !left,
                        [&] { return lang::Exprs{condition(node.getRHS())}; },
                        {lang::constant(bool_, !is_and)})[0];
}

/// OpenCL lets a product and the sum that takes it be rounded once, unless FP_CONTRACT is off.
Lowering::Addend Lowering::addend(const clang::BinaryOperator& sum, const clang::Expr* side) {
  const auto* product = llvm::dyn_cast<clang::BinaryOperator>(side->IgnoreParens());
  if (product == nullptr || product->getOpcode() != clang::BO_Mul ||
      !product->getType()->hasFloatingRepresentation() ||
      !clang::BinaryOperator::isAdditiveOp(plain_kind(sum)) ||
      !sum.getFPFeaturesInEffect(unit_.context().getLangOpts()).allowFPContractWithinStatement()) {
    return {value(side)};
  }
  return {value(product->getLHS()), value(product->getRHS())};
}

Expr Lowering::combine(const clang::BinaryOperator& node, Addend left, Addend right) {
  const clang::BinaryOperatorKind kind = plain_kind(node);
  const bool subtracts = kind == clang::BO_Sub;
  const Expr a = left.first;
  const Expr b = right.first;
  if (a.type().is_pointer()) {
    const std::int64_t stride = unit_.stride(node.getLHS()->getType());
    if (!b.type().is_pointer()) return moved(a, subtracts ? negated_index(b) : as_index(b), stride);
    return (convert(difference_type(), a) - convert(difference_type(), b)) / stride;
  }
  if (b.type().is_pointer()) return moved(b, as_index(a), unit_.stride(node.getRHS()->getType()));

  const auto like_left = [&](Expr operand) { return convert(a.type(), operand); };
  if (left.second.exists()) {
    const Expr rest = like_left(right.second.exists() ? b * right.second : b);
    return lang::apply(Op::Mad, {a, left.second, subtracts ? -rest : rest});
  }
  if (right.second.exists()) {
    return lang::apply(Op::Mad, {like_left(subtracts ? -b : b), like_left(right.second), a});
  }
  return arithmetic(kind, a, like_left(b));
}

}  // namespace lanefuse::clc
