// Statements whose control flow is structured already.

#include <iterator>

#include "clc/clang/lowering.hpp"
#include "clc/refusal.hpp"

namespace lanefuse::clc {

using lang::builder;
using llvm::cast;

namespace {

/// A longer chain of `else if` is laid out flat, so that it cannot reach the limit on nesting.
constexpr std::size_t max_nested_alternatives = 8;

}  // namespace

void Lowering::statement(const clang::Stmt* node, const Pending& pending) {
  if (node == nullptr) return;
  if (const Yield yield = frame_->yield; node == yield.expression)
    return assign(*yield.result, *yield.expression);
  if (const auto* expression = llvm::dyn_cast<clang::Expr>(node)) return discard(expression);
  const Visiting visiting(*this, node->getBeginLoc());
  switch (node->getStmtClass()) {
    case clang::Stmt::NullStmtClass: return;
    case clang::Stmt::DeclStmtClass: return declare(*cast<clang::DeclStmt>(node), true);
    case clang::Stmt::CompoundStmtClass: return scope([&](Exit&) { sequence(node, pending); });
    case clang::Stmt::AttributedStmtClass:
      return statement(cast<clang::AttributedStmt>(node)->getSubStmt(), pending);
    case clang::Stmt::IfStmtClass: return branch(*cast<clang::IfStmt>(node), pending);
    case clang::Stmt::WhileStmtClass: {
      const auto* each = cast<clang::WhileStmt>(node);
      return loop(each->getCond(), each->getBody(), nullptr, nullptr, pending);
    }
    case clang::Stmt::DoStmtClass: {
      const auto* each = cast<clang::DoStmt>(node);
      return loop(nullptr, each->getBody(), nullptr, each->getCond(), pending);
    }
    case clang::Stmt::ForStmtClass: {
      const auto* each = cast<clang::ForStmt>(node);
      if (pending) {
        if (const auto* names = llvm::dyn_cast_if_present<clang::DeclStmt>(each->getInit())) {
          declare(*names, false);
        }
        lang::if_(pending->get() == 0, [&] { statement(each->getInit()); });
      } else {
        statement(each->getInit());
      }
      return loop(each->getCond(), each->getBody(), each->getInc(), nullptr, pending);
    }
    case clang::Stmt::BreakStmtClass: return leave(*frame_->on_break);
    case clang::Stmt::ContinueStmtClass: return leave(*frame_->on_continue);
    case clang::Stmt::ReturnStmtClass: return return_from(*cast<clang::ReturnStmt>(node));
    case clang::Stmt::SwitchStmtClass: return choose(*cast<clang::SwitchStmt>(node), pending);
    case clang::Stmt::GotoStmtClass: return go_to(*cast<clang::GotoStmt>(node));
    case clang::Stmt::LabelStmtClass:
      return land(*node, cast<clang::LabelStmt>(node)->getSubStmt(), pending);
    case clang::Stmt::CaseStmtClass:
    case clang::Stmt::DefaultStmtClass:
      return land(*node, cast<clang::SwitchCase>(node)->getSubStmt(), pending);
    default: refuse("this statement ({}) is not part of OpenCL C 1.2", node->getStmtClassName());
  }
}

/// Becomes a `block` only if it is left early or ends the life of some memory.
void Lowering::scope(FunctionRef<void(Exit&)> fill) {
  const llvm::SaveAndRestore allocates(scope_allocates_, false);
  const std::size_t start = builder().current().body.size();
  Exit exit{builder().function().new_label()};
  fill(exit);

  std::vector<ir::Instruction>& body = builder().current().body;
  if (body.size() == start) return;
  if (body.back().op == ir::Op::Exit && body.back().attributes.label == exit.label) {
    body.pop_back();
    --exit.uses;
  }
  if (exit.uses == 0 && !scope_allocates_) return;
  builder().exit(exit.label);
  ir::Instruction block{.op = ir::Op::Block, .attributes = {.label = exit.label}};
  const auto first = body.begin() + static_cast<std::ptrdiff_t>(start);
  block.regions.emplace_back().body.assign(std::make_move_iterator(first),
                                           std::make_move_iterator(body.end()));
  body.erase(first, body.end());
  builder().append(std::move(block));
}

void Lowering::leave(Exit& exit) {
  ++exit.uses;
  builder().exit(exit.label);
}

void Lowering::branch(const clang::IfStmt& node, const Pending& pending) {
  std::vector<const clang::IfStmt*> chain = {&node};
  while (const auto* next = llvm::dyn_cast_if_present<clang::IfStmt>(chain.back()->getElse())) {
    chain.push_back(next);
  }
  const auto test = [&](const clang::IfStmt& each, const Pending& jump) {
    const int last = frame_->survey.last_entry(each.getThen());
    return unless_jumping(
        jump, [&](Expr label) { return label <= last; }, [&] { return condition(each.getCond()); });
  };
  const auto take = [&](const clang::Stmt* side) { statement(side, if_entered(side, pending)); };
  if (chain.size() <= max_nested_alternatives) {
    return lang::if_(
        test(node, pending), [&] { take(node.getThen()); }, [&] { take(node.getElse()); });
  }
  scope([&](Exit& done) {
    for (const clang::IfStmt* each : chain) {
      const Visiting visiting(*this, each->getBeginLoc());
      lang::if_(test(*each, if_entered(each, pending)), [&] {
        take(each->getThen());
        leave(done);
      });
    }
    take(chain.back()->getElse());
  });
}

void Lowering::loop(const clang::Expr* before, const clang::Stmt* body, const clang::Expr* step,
                    const clang::Expr* after, const Pending& pending) {
  builder().loop({}, {}, [&](ir::Label label, std::span<const ir::Value>) {
    Exit out{label};
    const auto go_on_if = [&](const clang::Expr* test, const Pending& jump) {
      if (test == nullptr) return;
      const Visiting visiting(*this, test->getExprLoc());
      const Expr goes_on = unless_jumping(
          jump, [](Expr) { return lang::constant(bool_, 1); }, [&] { return condition(test); });
      lang::if_(!goes_on, [&] { leave(out); });
    };
    go_on_if(before, pending);
    scope([&](Exit& next) {
      const llvm::SaveAndRestore breaks(frame_->on_break, &out);
      const llvm::SaveAndRestore continues(frame_->on_continue, &next);
      sequence(body, pending);
    });
    statement(step);
    go_on_if(after, {});
    return std::vector<ir::Value>{};
  });
}

void Lowering::return_from(const clang::ReturnStmt& node) {
  if (frame_->result && node.getRetValue() != nullptr) {
    initialise(*frame_->result, *node.getRetValue());
  } else {
    statement(node.getRetValue());
  }
  if (frame_->on_return != nullptr) return leave(*frame_->on_return);
  builder().emit_effect(ir::Op::Return, {});
}

}  // namespace lanefuse::clc
