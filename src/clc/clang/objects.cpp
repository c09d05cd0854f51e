// Expressions that name an object. A struct is never a value, so one that is computed is here too.

#include <clang/AST/ExprCXX.h>

#include "clc/clang/lowering.hpp"
#include "clc/refusal.hpp"

namespace lanefuse::clc {

using llvm::cast;

namespace {

/// The length of an array within a larger object, whose own bounds would hide an overrun; else 0.
/// An array of one may be the open end of a struct.
std::uint32_t inner_extent(const clang::Expr* array) {
  if (array == nullptr || llvm::isa<clang::DeclRefExpr>(array->IgnoreParens())) return 0;
  const auto* type =
      llvm::dyn_cast<clang::ConstantArrayType>(array->getType()->getAsArrayTypeUnsafe());
  const std::uint64_t length = type == nullptr ? 0 : type->getZExtSize();
  return length > 1 && length <= UINT32_MAX ? length : 0;
}

}  // namespace

Place Lowering::object(const clang::Expr* node) {
  node = node->IgnoreParens();
  const Visiting visiting(*this, node->getExprLoc());
  const clang::QualType type = node->getType();
  switch (node->getStmtClass()) {
    case clang::Stmt::DeclRefExprClass: return named(*cast<clang::DeclRefExpr>(node));
    case clang::Stmt::ArraySubscriptExprClass:
      return subscripted(*cast<clang::ArraySubscriptExpr>(node), true);
    case clang::Stmt::MemberExprClass: {
      const auto* member = cast<clang::MemberExpr>(node);
      const Place whole =
          member->isArrow() ? pointed_at(member->getBase()) : object(member->getBase());
      return whole.part(unit_.layout(type),
                        unit_.offset(*cast<clang::FieldDecl>(member->getMemberDecl())),
                        type.isVolatileQualified());
    }
    case clang::Stmt::ExtVectorElementExprClass: {
      const auto* swizzle = cast<clang::ExtVectorElementExpr>(node);
      llvm::SmallVector<std::uint32_t, 16> lanes;
      swizzle->getEncodedElementAccess(lanes);
      const clang::Expr* base = swizzle->getBase();
      return (swizzle->isArrow() ? pointed_at(base) : object(base))
          .lanes({lanes.begin(), lanes.end()});
    }
    case clang::Stmt::PredefinedExprClass:
      return object(cast<clang::PredefinedExpr>(node)->getFunctionName());
    case clang::Stmt::StringLiteralClass: return *statics_.constant(*node, "a string");
    case clang::Stmt::CompoundLiteralExprClass: {
      Place place = temporary(type);
      initialise(place, *cast<clang::CompoundLiteralExpr>(node)->getInitializer());
      return place;
    }
    case clang::Stmt::MaterializeTemporaryExprClass:
      return object(cast<clang::MaterializeTemporaryExpr>(node)->getSubExpr());
    case clang::Stmt::UnaryOperatorClass:
      if (const auto* sign = cast<clang::UnaryOperator>(node);
          sign->getOpcode() == clang::UO_Deref) {
        return pointed_at(sign->getSubExpr());
      }
      [[fallthrough]];
    default: return computed(*node);
  }
}

Place Lowering::named(const clang::DeclRefExpr& name) {
  const auto* variable = llvm::dyn_cast<clang::VarDecl>(name.getDecl());
  if (variable == nullptr) return computed(name);
  const auto known = frame_->variables.find(variable);
  return known != frame_->variables.end() ? known->second : statics_.variable(*variable);
}

Place Lowering::pointed_at(const clang::Expr* pointer) {
  const clang::QualType type = pointer->getType()->getPointeeType();
  return {unit_.layout(type), value(pointer), unit_.alignment(type), type.isVolatileQualified()};
}

Place Lowering::subscripted(const clang::ArraySubscriptExpr& node, bool is_accessed) {
  const clang::Expr* base = node.getBase();
  const bool is_vector = base->getType()->isVectorType();
  const clang::Expr* array = is_vector ? base : decayed_array(base);
  const Place first = array != nullptr ? object(array) : pointed_at(base);
  const Expr index = as_index(value(node.getIdx()));
  if (is_vector) return first.lane(index);
  return first.element(unit_.layout(node.getType()), index, node.getType().isVolatileQualified(),
                       is_accessed ? inner_extent(array) : 0);
}

Place Lowering::computed(const clang::Expr& node) {
  const clang::QualType type = node.getType();
  if (const auto* block = llvm::dyn_cast<clang::StmtExpr>(&node)) {
    Place result = temporary(type);
    scope([&](Exit&) {
      const clang::CompoundStmt* body = block->getSubStmt();
      const auto* last = cast<clang::ValueStmt>(body->getStmtExprResult());
      const llvm::SaveAndRestore yields(frame_->yield, Yield{last->getExprStmt(), &result});
      sequence(body, {});
    });
    return result;
  }
  if (const auto* called = llvm::dyn_cast<clang::CallExpr>(&node)) return *call(*called);
  if (!is_aggregate(type) && node.isPRValue())
    return Place::variable(unit_.layout(type), value(&node));
  if (const auto* full = llvm::dyn_cast<clang::FullExpr>(&node)) return object(full->getSubExpr());
  if (const auto* change = llvm::dyn_cast<clang::CastExpr>(&node)) {
    if (change->getCastKind() != clang::CK_ToUnion) return object(change->getSubExpr());
  }
  if (const auto* choice = llvm::dyn_cast<clang::ConditionalOperator>(&node)) {
    Place result = temporary(type);
    lang::if_(
        condition(choice->getCond()), [&] { assign(result, *choice->getTrueExpr()); },
        [&] { assign(result, *choice->getFalseExpr()); });
    return result;
  }
  if (const auto* pair = llvm::dyn_cast<clang::BinaryOperator>(&node)) {
    if (pair->isCommaOp()) discard(pair->getLHS());
    Place source = object(pair->getRHS());
    if (pair->isAssignmentOp()) object(pair->getLHS()).copy_from(source);
    return source;
  }
  refuse("this expression ({}) is not part of OpenCL C 1.2", node.getStmtClassName());
}

Expr Lowering::address(const clang::Expr* node) {
  const auto* sign = llvm::dyn_cast<clang::UnaryOperator>(node->IgnoreParens());
  if (sign != nullptr && sign->getOpcode() == clang::UO_Deref) return value(sign->getSubExpr());
  const auto* subscript = llvm::dyn_cast<clang::ArraySubscriptExpr>(node->IgnoreParens());
  const Place place = subscript != nullptr ? subscripted(*subscript, false) : object(node);
  if (place.is_in_memory()) return place.pointer();
  // Only a literal, as in &(int){1}, is not there already.
  const Place kept = in_memory(node->getType(), unit_.alignment(node->getType()), "a literal");
  kept.store(place.load());
  return kept.pointer();
}

}  // namespace lanefuse::clc
