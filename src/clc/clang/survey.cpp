#include "clc/clang/survey.hpp"

#include <deque>
#include <vector>

#include "clc/clang/unit.hpp"
#include "clc/limits.hpp"
#include "clc/refusal.hpp"

namespace lanefuse::clc {

using llvm::dyn_cast;
using llvm::isa;

namespace {

/// Of a loop or a switch; null for any other statement.
const clang::Stmt* body_of(const clang::Stmt* statement) {
  if (const auto* loop = dyn_cast<clang::ForStmt>(statement)) return loop->getBody();
  if (const auto* loop = dyn_cast<clang::WhileStmt>(statement)) return loop->getBody();
  if (const auto* loop = dyn_cast<clang::DoStmt>(statement)) return loop->getBody();
  if (const auto* choice = dyn_cast<clang::SwitchStmt>(statement)) return choice->getBody();
  return nullptr;
}

}  // namespace

class JumpFinder {
 public:
  JumpFinder(Unit& unit, Survey& survey) : unit_(unit), survey_(survey) {}

  void run(const clang::FunctionDecl& function) {
    visit(function.getBody(), 0);
    for (const Jump& jump : jumps_) follow(jump);
    if (suspect_ == nullptr) return;
    if (const clang::Stmt* jump = irreducible_jump(function, suspect_)) {
      refuse_at(unit_.locate(jump->getBeginLoc()),
                "irreducible control flow is not supported: this {} lets a loop be entered at two "
                "places",
                isa<clang::GotoStmt>(jump) ? "goto" : "switch");
    }
  }

 private:
  /// A statement or an expression, and its position in the one that holds it.
  struct Step {
    const clang::Stmt* statement;
    const Step* parent;
    int position;
    int depth;
    bool is_sequence;
  };

  struct Jump {
    /// Null for a case.
    const Step* from;
    const clang::Stmt* label;
  };

  void enter(const clang::Stmt* statement, int position, bool is_sequence) {
    const int depth = here_ == nullptr ? 0 : here_->depth + 1;
    if (depth > max_depth) refuse_depth(unit_.locate(statement->getBeginLoc()));
    here_ = &steps_.emplace_back(Step{statement, here_, position, depth, is_sequence});
  }

  void visit(const clang::Stmt* statement, int position) {
    const Step* outer = here_;
    const bool is_compound = isa<clang::CompoundStmt>(statement);
    if (!is_compound && outer != nullptr && body_of(outer->statement) == statement) {
      enter(statement, std::exchange(position, 0), true);
    }
    enter(statement, position, is_compound);
    if (isa<clang::LabelStmt, clang::SwitchCase>(statement)) {
      labels_[statement] = here_;
      survey_.numbers_[statement] = static_cast<int>(labels_.size());
    }
    if (isa<clang::SwitchCase>(statement)) jumps_.push_back({nullptr, statement});
    if (const auto* jump = dyn_cast<clang::GotoStmt>(statement)) {
      jumps_.push_back({here_, jump->getLabel()->getStmt()});
    }
    int next = 0;
    for (const clang::Stmt* child : statement->children()) {
      if (child != nullptr) visit(child, next++);
    }
    here_ = outer;
  }

  void follow(Jump jump) {
    const int number = survey_.number(*jump.label);
    const Step* from = jump.from;
    for (const Step* to = labels_.at(jump.label);; to = to->parent) {
      int& entry = survey_.entries_[to->statement];
      entry = std::max(entry, number);
      if (from == nullptr) {
        // A sequence stands between a switch and its cases.
        if (isa<clang::SwitchStmt>(to->parent->parent->statement) && to->parent->is_sequence)
          return;
        if (body_of(to->statement) != nullptr) suspect(to);
        continue;
      }
      while (from->depth > to->depth) from = from->parent;
      if (from->parent != to->parent || !to->parent->is_sequence) continue;
      const clang::Stmt* sequence = to->parent->statement;
      const bool goes_back = to->position <= from->position;
      survey_.gotos_[jump.from->statement] = {sequence, number, goes_back};
      if (goes_back) {
        Survey::Cycle& cycle = survey_.cycles_[sequence];
        cycle = {std::min(cycle.first, to->position), std::max(cycle.last, from->position)};
      }
      if (suspect_ == nullptr) suspect_ = jump.from->statement;
      return;
    }
  }

  /// A case lies within `loop`.
  void suspect(const Step* loop) {
    while (!isa<clang::SwitchStmt>(loop->statement)) loop = loop->parent;
    if (suspect_ == nullptr) suspect_ = loop->statement;
  }

  Unit& unit_;
  Survey& survey_;
  std::deque<Step> steps_;
  const Step* here_ = nullptr;
  std::unordered_map<const clang::Stmt*, const Step*> labels_;
  std::vector<Jump> jumps_;
  /// The first jump that structured control flow would not make.
  const clang::Stmt* suspect_ = nullptr;
};

const clang::Expr* decayed_array(const clang::Expr* pointer) {
  const auto* cast = dyn_cast<clang::ImplicitCastExpr>(pointer->IgnoreParens());
  const bool decays = cast != nullptr && cast->getCastKind() == clang::CK_ArrayToPointerDecay;
  return decays ? cast->getSubExpr() : nullptr;
}

Survey::Survey(Unit& unit, const clang::FunctionDecl& function) {
  JumpFinder(unit, *this).run(function);
  note_uses(function.getBody());
}

void Survey::note_uses(const clang::Stmt* statement) {
  if (statement == nullptr || isa<clang::UnaryExprOrTypeTraitExpr>(statement)) return;
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(statement))
    return note_use(name, Use::Written);
  if (const auto* cast = dyn_cast<clang::ImplicitCastExpr>(statement)) {
    if (cast->getCastKind() == clang::CK_LValueToRValue)
      return note_use(cast->getSubExpr(), Use::Read);
  }
  if (const auto* unary = dyn_cast<clang::UnaryOperator>(statement)) {
    if (unary->getOpcode() == clang::UO_AddrOf)
      return note_use(unary->getSubExpr(), Use::AddressTaken);
  }
  for (const clang::Stmt* child : statement->children()) note_uses(child);
}

void Survey::note_use(const clang::Expr* object, Use use) {
  object = object->IgnoreParens();
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(object)) {
    if (const auto* variable = dyn_cast<clang::VarDecl>(name->getDecl())) {
      uses_[variable] = std::max(uses_[variable], use);
    }
  } else if (const auto* member = dyn_cast<clang::MemberExpr>(object)) {
    note_use(member->getBase(), use);
  } else if (const auto* lanes = dyn_cast<clang::ExtVectorElementExpr>(object)) {
    note_use(lanes->getBase(), use);
  } else if (const auto* subscript = dyn_cast<clang::ArraySubscriptExpr>(object)) {
    const clang::Expr* array = decayed_array(subscript->getBase());
    note_use(array != nullptr ? array : subscript->getBase(), use);
    note_uses(subscript->getIdx());
  } else {
    note_uses(object);
  }
}

}  // namespace lanefuse::clc
