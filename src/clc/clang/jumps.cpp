// switch and goto. A sequence in which jumps land is cut into sections, one from each statement
// that a jump enters. A jump notes its label's number and leaves its section; the sections before
// the label's then let it pass. So the nesting does not grow with the number of labels. A loop
// around the sections serves the jumps that go back.

#include "clc/clang/lowering.hpp"

namespace lanefuse::clc {

using lang::builder;

namespace {

const clang::Stmt* without_labels(const clang::Stmt* node) {
  if (const auto* label = llvm::dyn_cast<clang::LabelStmt>(node))
    return without_labels(label->getSubStmt());
  if (const auto* label = llvm::dyn_cast<clang::SwitchCase>(node))
    return without_labels(label->getSubStmt());
  return node;
}

}  // namespace

Lowering::Pending Lowering::if_entered(const clang::Stmt* node, const Pending& pending) const {
  return frame_->survey.last_entry(node) != 0 ? pending : std::nullopt;
}

Expr Lowering::unless_jumping(const Pending& pending, FunctionRef<Expr(Expr)> jumping,
                              FunctionRef<Expr()> running) {
  if (!pending) return running();
  const Expr label = pending->get();
  return lang::if_value(label == 0, [&] { return lang::Exprs{running()}; }, {jumping(label)})[0];
}

void Lowering::sequence(const clang::Stmt* node, const Pending& pending) {
  const auto* compound = llvm::dyn_cast<clang::CompoundStmt>(node);
  sequence(
      *node,
      compound == nullptr ? Statements(node) : Statements(compound->body_begin(), compound->size()),
      pending);
}

void Lowering::sequence(const clang::Stmt& node, Statements statements, Pending pending) {
  const Survey& survey = frame_->survey;
  if (std::ranges::none_of(statements,
                           [&](const clang::Stmt* each) { return survey.last_entry(each) != 0; })) {
    for (const clang::Stmt* each : statements) statement(each);
    return;
  }
  // A variable outlives the section that declares it.
  for (const clang::Stmt* each : statements) {
    if (const auto* names = llvm::dyn_cast<clang::DeclStmt>(without_labels(each)))
      declare(*names, false);
  }
  Landing landing{&node, pending ? *pending : lang::Var(lang::constant(int32, 0))};
  frame_->landings.push_back(&landing);
  if (const auto [first, last] = survey.cycle(node); first <= last) {
    sections(landing, statements.take_front(first));
    builder().loop({}, {}, [&](ir::Label cycle, std::span<const ir::Value>) {
      landing.cycle = cycle;
      sections(landing, statements.slice(first, last + 1 - first));
      builder().exit(cycle);
      return std::vector<ir::Value>{};
    });
    statements = statements.drop_front(last + 1);
  }
  sections(landing, statements);
  frame_->landings.pop_back();
}

void Lowering::sections(Landing& landing, Statements statements) {
  const auto is_entered = [&](const clang::Stmt* each) {
    return frame_->survey.last_entry(each) != 0;
  };
  while (!statements.empty()) {
    const clang::Stmt* first = statements.front();
    const Statements rest = statements.drop_front().take_until(is_entered);
    statements = statements.drop_front(1 + rest.size());
    const Visiting visiting(*this, first->getBeginLoc());
    const Expr runs = landing.pending.get() <= frame_->survey.last_entry(first);
    const auto run = [&](ir::Label section) {
      landing.section = section;
      statement(first, if_entered(first, landing.pending));
      for (const clang::Stmt* each : rest) statement(each);
      return std::vector<ir::Value>{};
    };
    builder().if_(runs.value(), {}, run, [](ir::Label) { return std::vector<ir::Value>{}; });
  }
}

void Lowering::land(const clang::Stmt& label, const clang::Stmt* labelled, const Pending& pending) {
  const Pending further = if_entered(labelled, pending);
  if (further) {
    const Expr wanted = pending->get();
    pending->set(select(wanted == frame_->survey.number(label), 0, wanted));
  } else if (pending) {
    pending->set(0);
  }
  statement(labelled, further);
}

void Lowering::go_to(const clang::GotoStmt& jump) {
  const Survey::Goto route = frame_->survey.route(jump);
  const Landing& landing =
      **std::ranges::find(frame_->landings, route.sequence, &Landing::sequence);
  landing.pending.set(route.label);
  route.goes_back ? builder().repeat(landing.cycle) : builder().exit(landing.section);
}

void Lowering::choose(const clang::SwitchStmt& node, const Pending& pending) {
  const auto matching_label = [&] {
    const Expr key = value(node.getCond());
    const auto bound = [&](const clang::Expr* limit) {
      return lang::constant(key.type(),
                            limit->EvaluateKnownConstInt(unit_.context()).getExtValue());
    };
    std::vector<const clang::CaseStmt*> cases;
    int otherwise = INT32_MAX;
    for (const auto* each = node.getSwitchCaseList(); each != nullptr;
         each = each->getNextSwitchCase()) {
      if (const auto* given = llvm::dyn_cast<clang::CaseStmt>(each)) {
        cases.push_back(given);
      } else {
        otherwise = frame_->survey.number(*each);
      }
    }
    Expr label = lang::constant(int32, otherwise);
    for (const clang::CaseStmt* each : cases) {
      const Expr first = bound(each->getLHS());
      const Expr matches = each->caseStmtIsGNURange()
                               ? (key >= first) & (key <= bound(each->getRHS()))
                               : key == first;
      label = select(matches, frame_->survey.number(*each), label);
    }
    return label;
  };
  const lang::Var label(unless_jumping(pending, std::identity(), matching_label));
  if (pending) pending->set(0);
  // Without a label, nothing in the body can run.
  if (!pending && node.getSwitchCaseList() == nullptr) return;
  scope([&](Exit& out) {
    const llvm::SaveAndRestore breaks(frame_->on_break, &out);
    sequence(node.getBody(), label);
  });
}

}  // namespace lanefuse::clc
