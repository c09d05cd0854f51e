// Expressions that give a scalar, a vector or a pointer.

#include "clc/builtins/builtins.hpp"
#include "clc/clang/lowering.hpp"
#include "clc/refusal.hpp"

namespace lanefuse::clc {

using llvm::cast;
using llvm::dyn_cast;

namespace {

bool lets_const_be_written(const clang::CastExpr& node) {
  const clang::QualType from = node.getSubExpr()->getType()->getPointeeType();
  const clang::QualType to = node.getType()->getPointeeType();
  return !from.isNull() && from.isConstQualified() && (to.isNull() || !to.isConstQualified());
}

/// As in `int i = get_global_id(0)`.
const clang::CallExpr* narrowed_query(const clang::CastExpr& node) {
  const auto* call = dyn_cast<clang::CallExpr>(node.getSubExpr()->IgnoreParens());
  const clang::FunctionDecl* callee = call == nullptr ? nullptr : call->getDirectCallee();
  if (callee == nullptr || callee->hasBody() || !is_launch_query(callee->getName())) return nullptr;
  return callee->getASTContext().getTypeSize(node.getType()) == 32 ? call : nullptr;
}

}  // namespace

Expr Lowering::value(const clang::Expr* node) {
  node = node->IgnoreParens();
  const Visiting visiting(*this, node->getExprLoc());
  if (node->isGLValue()) return object(node).load();
  if (const auto* change = dyn_cast<clang::CastExpr>(node)) return converted(*change);
  if (const auto* full = dyn_cast<clang::FullExpr>(node)) return value(full->getSubExpr());
  const ir::Type type = unit_.value_type(node->getType());
  switch (node->getStmtClass()) {
    case clang::Stmt::UnaryOperatorClass: return unary(*cast<clang::UnaryOperator>(node));
    case clang::Stmt::BinaryOperatorClass: return binary(*cast<clang::BinaryOperator>(node));
    case clang::Stmt::CompoundAssignOperatorClass:
      return updated(*cast<clang::CompoundAssignOperator>(node));
    case clang::Stmt::ConditionalOperatorClass:
      return chosen(*cast<clang::ConditionalOperator>(node));
    case clang::Stmt::InitListExprClass: return listed(*cast<clang::InitListExpr>(node));
    case clang::Stmt::ImplicitValueInitExprClass: return lang::from_bits(type, 0);
    case clang::Stmt::AsTypeExprClass:
      return reinterpret(type, value(cast<clang::AsTypeExpr>(node)->getSrcExpr()));
    case clang::Stmt::ConvertVectorExprClass:
      return convert(type, value(cast<clang::ConvertVectorExpr>(node)->getSrcExpr()));
    case clang::Stmt::CallExprClass:
      if (const auto* called = cast<clang::CallExpr>(node); !is_defined(*called)) {
        return builtin(*called, node->getType());
      }
      [[fallthrough]];
    case clang::Stmt::ArraySubscriptExprClass:
    case clang::Stmt::CompoundLiteralExprClass:
    case clang::Stmt::ExtVectorElementExprClass:
    case clang::Stmt::MemberExprClass:
    case clang::Stmt::StmtExprClass: return object(node).load();
    default:
      if (const std::optional<Expr> known = known_value(*node)) return *known;
      refuse("this expression ({}) is not part of OpenCL C 1.2", node->getStmtClassName());
  }
}

std::optional<Expr> Lowering::known_value(const clang::Expr& node) {
  clang::Expr::EvalResult result;
  if (!node.EvaluateAsRValue(result, unit_.context()) || result.HasSideEffects) return std::nullopt;
  const clang::APValue& known = result.Val;
  if (!known.isInt() && !known.isFloat()) return std::nullopt;
  const ir::Bits bits = known.isInt() ? known.getInt().getZExtValue()
                                      : known.getFloat().bitcastToAPInt().getZExtValue();
  return lang::from_bits(unit_.value_type(node.getType()), bits);
}

Expr Lowering::condition(const clang::Expr* node) {
  node = node->IgnoreParens();
  const Visiting visiting(*this, node->getExprLoc());
  if (const auto* pair = dyn_cast<clang::BinaryOperator>(node)) {
    if (pair->isComparisonOp() || pair->isLogicalOp()) return truth(*pair);
  }
  if (const auto* sign = dyn_cast<clang::UnaryOperator>(node)) {
    if (sign->getOpcode() == clang::UO_LNot) return !condition(sign->getSubExpr());
  }
  if (const auto* change = dyn_cast<clang::ImplicitCastExpr>(node)) {
    if (change->isPRValue() && change->getCastKind() == clang::CK_IntegralCast &&
        change->getSubExpr()->getType()->isBooleanType()) {
      return value(change->getSubExpr());
    }
  }
  const Expr tested = value(node);
  return convert({bool_, tested.type().lanes}, tested);
}

void Lowering::discard(const clang::Expr* node) {
  node = node->IgnoreParens();
  const Visiting visiting(*this, node->getExprLoc());
  if (!node->getType()->isVoidType()) {
    if (node->isGLValue() || is_aggregate(node->getType())) {
      object(node);
    } else {
      value(node);
    }
  } else if (const auto* called = dyn_cast<clang::CallExpr>(node)) {
    call(*called);
  } else if (const auto* choice = dyn_cast<clang::ConditionalOperator>(node)) {
    lang::if_(
        condition(choice->getCond()), [&] { discard(choice->getTrueExpr()); },
        [&] { discard(choice->getFalseExpr()); });
  } else {
    for (const clang::Stmt* part : node->children()) statement(part);
  }
}

Expr Lowering::converted(const clang::CastExpr& node) {
  const clang::Expr* source = node.getSubExpr();
  const ir::Type type = unit_.value_type(node.getType());
  discards_const_ |=
      node.getCastKind() != clang::CK_PointerToBoolean && lets_const_be_written(node);
  switch (node.getCastKind()) {
    case clang::CK_LValueToRValue: return object(source).load();
    case clang::CK_ArrayToPointerDecay: return address(source);
    case clang::CK_NullToPointer:
    case clang::CK_ZeroToOCLOpaqueType: return lang::from_bits(type, 0);
    case clang::CK_BooleanToSignedIntegral: return -convert(type, value(source));
    case clang::CK_IntegralToBoolean:
    case clang::CK_FloatingToBoolean:
    case clang::CK_PointerToBoolean: return condition(source);
    case clang::CK_BitCast:
      if (!type.is_pointer()) return reinterpret(type, value(source));
      break;
    case clang::CK_IntegralCast:
      // Asked for in 32 bits, an id is known to step from lane to lane without wrapping.
      if (const clang::CallExpr* query = narrowed_query(node))
        return builtin(*query, node.getType());
      break;
    default: break;
  }
  return convert(type, value(source));
}

Expr Lowering::listed(const clang::InitListExpr& list) {
  const ir::Type type = unit_.value_type(list.getType());
  lang::Exprs parts;
  int lanes = 0;
  for (const clang::Expr* part : list.inits()) {
    if (lanes < type.lanes) lanes += parts.emplace_back(value(part)).type().lanes;
  }
  for (; lanes < type.lanes; ++lanes) parts.push_back(lang::from_bits(type.scalar(), 0));
  return concatenate(parts);
}

Expr Lowering::chosen(const clang::ConditionalOperator& node) {
  const ir::Type type = unit_.value_type(node.getType());
  const auto side = [&](const clang::Expr* given) { return convert(type, value(given)); };
  if (node.getCond()->getType()->isVectorType()) {
    const Expr lanes = selects(value(node.getCond()));
    const Expr if_true = side(node.getTrueExpr());
    return select(lanes, if_true, side(node.getFalseExpr()));
  }
  return lang::builder().if_(
      condition(node.getCond()).value(), {&type, 1},
      [&](ir::Label) { return std::vector{side(node.getTrueExpr()).value()}; },
      [&](ir::Label) { return std::vector{side(node.getFalseExpr()).value()}; })[0];
}

}  // namespace lanefuse::clc
